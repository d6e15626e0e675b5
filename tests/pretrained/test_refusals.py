"""What is never loaded or downloaded, and the message for each. The Hub here is a mock."""

import json
import re
import shutil
import subprocess
import sys
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import safetensors.torch
import torch
from huggingface_hub import constants

import agmodel
from agmodel.errors import InputError
from agmodel.pretrained.download import fetch
from benchmarks.browser import free_port
from tests.conftest import ROOT
from tests.ui.test_pages import visit

NAME, COMMIT, PULL = "someone/bart", "a" * 40, "b" * 40


@pytest.fixture
def folder(tiny_models, tmp_path):
    return shutil.copytree(tiny_models["bart"], tmp_path / "model")


def configure(folder, **fields):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def refusal(name, runs_folder):
    with pytest.raises(InputError) as refused:
        agmodel.import_model(name, progress=False)
    assert not list(runs_folder.glob("[!.]*"))
    assert "\n" not in str(refused.value)
    return str(refused.value)


def test_an_encoder_only_model(folder, runs_folder):
    (folder / "config.json").write_text('{"model_type": "bert"}')
    assert "writes no text" in refusal(folder, runs_folder)


@pytest.mark.parametrize("kind", ["lfm2", "qwen3_5", "mamba", "falcon_h1", "rwkv", "xlstm"])
def test_a_hybrid_or_state_space_model_from_its_config_alone(kind, tmp_path, runs_folder):
    config = {"model_type": kind, "num_hidden_layers": 4}
    if kind == "lfm2":
        config["full_attn_idxs"] = [2]
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert "is a state-space or hybrid model" in refusal(tmp_path, runs_folder)


def test_a_model_object_in_place_of_its_folder(runs_folder):
    assert re.search("not a Linear.*save_pretrained", refusal(torch.nn.Linear(1, 1), runs_folder))


def test_a_folder_without_a_tokenizer(folder, runs_folder):
    for path in [*folder.glob("tokenizer*"), folder / "vocab.json", folder / "merges.txt"]:
        path.unlink()
    assert "has no tokenizer" in refusal(folder, runs_folder)


def test_a_model_too_large_for_memory(folder, runs_folder):
    configure(folder, d_model=2**19)
    assert "is too large" in refusal(folder, runs_folder)


def test_a_folder_without_a_model(tmp_path, runs_folder):
    assert "has no config.json" in refusal(tmp_path, runs_folder)


def test_a_file_in_place_of_its_folder_is_not_looked_up(hub, folder, runs_folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert "is a file" in refusal("model.safetensors", runs_folder) and not hub.asked


def test_pickled_weights(folder, runs_folder):
    tensors = safetensors.torch.load_file(folder / "model.safetensors")
    torch.save(tensors, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    assert re.search("no safetensors weights.*save_pretrained", refusal(folder, runs_folder))


def test_weights_that_are_cut_short_or_incomplete(folder, runs_folder):
    path = folder / "model.safetensors"
    tensors = {name: tensor.clone() for name, tensor in safetensors.torch.load_file(path).items()}
    path.write_bytes(path.read_bytes()[:5000])
    assert "Cannot load" in refusal(folder, runs_folder)
    safetensors.torch.save_file({n: t for n, t in tensors.items() if "fc1" not in n}, path)
    assert "lacks 6 weights" in refusal(folder, runs_folder)


@pytest.mark.parametrize("kind", ["bart", "its-own"])
def test_code_that_comes_with_a_model_is_never_run(kind, folder, runs_folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForSeq2SeqLM": "own.Model"}
    configure(folder, model_type=kind, auto_map=classes)
    if kind == "bart":
        assert agmodel.import_model(folder, progress=False).predict("a cat").output
    else:
        assert "needs code of its own" in refusal(folder, runs_folder)
    assert not (folder / "ran").exists()


def test_a_folder_that_has_changed_or_gone(folder):
    run = agmodel.import_model(folder, progress=False)
    configure(folder, dropout=0.3)
    with pytest.raises(InputError, match="has changed since"):
        agmodel.load(run.path).predict("a cat")
    shutil.rmtree(folder)
    with pytest.raises(InputError, match="which is not there"):
        agmodel.load(run.path).predict("a cat")


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    """It offers the folder as NAME, and keeps the paths that were asked for."""
    asked, offers, failure = [], [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            path, names = self.path.partition("?")[0], sorted(p.name for p in folder.iterdir())
            self.commit = PULL if "refs" in path or PULL in path else COMMIT
            if failure:
                self.answer(failure[0], b"", **failure[1])
            elif path.startswith(f"/api/models/{NAME}/discussions"):
                page = {"discussions": offers, "count": len(offers), "start": 0}
                self.answer(200, json.dumps(page).encode())
            elif path.startswith(f"/api/models/{NAME}/tree"):
                sizes = {name: (folder / name).stat().st_size for name in names}
                files = [{"type": "file", "path": n, "size": s, "oid": n} for n, s in sizes.items()]
                self.answer(200, json.dumps(files).encode())
            elif path.startswith(f"/api/models/{NAME}"):
                siblings = [{"rfilename": name} for name in names]
                self.answer(
                    200, json.dumps({"id": NAME, "sha": self.commit, "siblings": siblings}).encode()
                )
            elif path.startswith(f"/{NAME}/resolve/"):
                self.answer(200, (folder / path.rpartition("/")[2]).read_bytes())
            else:
                self.answer(401, b"", **{"X-Error-Code": "RepoNotFound"})

        do_HEAD = do_GET

        def answer(self, status, body, **headers):
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", self.commit)
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        def log_message(self, *_):
            pass

    def point_to(port):
        address = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        point_to(server.server_port)
        yield SimpleNamespace(
            asked=asked, offers=offers, failure=failure, cache=tmp_path / "cache", point_to=point_to
        )
        server.shutdown()


def test_a_download_shows_progress_and_takes_only_what_is_loaded(hub, folder):
    (folder / "model-extra.safetensors").write_bytes(bytes(3 * 10**6))
    for name in "pytorch_model.bin", "own.py":
        (folder / name).write_text("not wanted")
    reports = []
    origin = fetch(NAME, lambda *report: reports.append(report))
    assert origin.revision == COMMIT and reports[-1] == (3, 3)
    assert not [path for path in hub.asked if path.endswith((".bin", ".py"))]


def test_weights_are_not_downloaded_for_a_model_that_is_refused(hub, folder, runs_folder):
    (folder / "config.json").write_text('{"model_type": "bert"}')
    assert "writes no text" in refusal(NAME, runs_folder)
    assert hub.asked and not [path for path in hub.asked if path.endswith("safetensors")]


@pytest.mark.parametrize("name", ["someone/else", "not a name"])
def test_an_unknown_name(name, hub, runs_folder):
    assert "neither a folder nor a model" in refusal(name, runs_folder)


@pytest.mark.parametrize(
    ("status", "headers", "said"),
    [
        (404, {"X-Error-Code": "RevisionNotFound"}, "has no revision 'v2'"),
        (403, {"X-Error-Code": "GatedRepo"}, "is gated"),
        (401, {"X-Error-Message": "Invalid credentials in Authorization header"}, "your token"),
        (403, {}, "is forbidden"),
        (429, {}, "answered 429"),
        (503, {}, "answered 503"),
    ],
)
def test_each_refusal_by_the_hub_is_named(status, headers, said, hub, runs_folder):
    hub.failure += [status, headers]
    assert said in refusal(f"{NAME}@v2", runs_folder)


def test_offline_mode_is_named(hub, runs_folder, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "HF_HUB_OFFLINE" in refusal(NAME, runs_folder) and not hub.asked


def test_a_model_with_only_pickles_is_offered_as_the_hub_converted_it(hub, folder, runs_folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    assert "save_pretrained" in refusal(NAME, runs_folder)
    offer = {"title": "", "status": "open", "num": 4, "isPullRequest": True}
    offer |= {"repo": {"name": NAME, "type": "model"}, "createdAt": "2024-01-01T00:00:00.000Z"}
    hub.offers.append(offer)
    assert f"give {NAME}@refs/pr/4 as" in refusal(NAME, runs_folder)
    assert "author=SFconvertbot" in hub.asked[-1]
    (folder / "pytorch_model.bin").rename(folder / "model.safetensors")
    assert agmodel.import_model(f"{NAME}@refs/pr/4", progress=False).path.name == "bart"


def test_no_network(hub, runs_folder):
    hub.point_to(free_port())
    assert "cannot be reached" in refusal(NAME, runs_folder)


def test_a_model_that_is_here_needs_no_network(hub):
    first = agmodel.import_model(NAME, progress=False)
    hub.point_to(free_port())
    assert agmodel.import_model(NAME, progress=False).record.data == first.record.data


def test_a_read_only_server_downloads_nothing(hub, monkeypatch):
    monkeypatch.setenv("AGMODEL_READ_ONLY", "1")
    with pytest.raises(InputError, match="read-only server downloads nothing"):
        fetch(NAME, print)
    assert not hub.asked


def test_opening_a_run_or_a_link_downloads_nothing(hub):
    run = agmodel.import_model(NAME, progress=False)
    shutil.rmtree(hub.cache)
    hub.asked.clear()
    advice = f"agmodel import {NAME}@{COMMIT}"
    with pytest.raises(InputError, match=advice):
        agmodel.load(run.path).predict("a cat")
    app = visit("attention", runs="my-bart")
    assert advice in " ".join(error.value for error in app.error).replace("\\", "")
    assert not hub.asked


def test_the_first_paint_loads_none_of_the_extra(imported, runs_folder):
    shutil.copytree(imported.path, runs_folder / "bart")
    script = (
        "import sys; from agmodel.runs.catalog import read_catalog; import agmodel.ui.train.form;"
        "catalog = read_catalog(); print(catalog.models[-1].name, catalog.problems,"
        "{'torch', 'transformers', 'peft', 'huggingface_hub'} & sys.modules.keys())"
    )
    said = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert said == "bart () set()\n"
