"""What is past a limit is refused by a process that has little memory and little time."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import accumulate

import pytest
import torch

from agmodel.config import MODELS, Settings
from agmodel.data.example import Example
from agmodel.data.splits import DataFiles
from agmodel.data.vocabulary import Vocabulary
from agmodel.errors import InputError
from agmodel.runs.weights import batcher_of, new_model
from agmodel.training import memory
from agmodel.training.preparation import describe_data, new_record, read_task
from agmodel.training.update import make_optimizer, update
from tests.conftest import ROOT, write_data

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's resource limits")

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2200 * 2**20,) * 2)  # torch with CUDA takes 800 MB
resource.setrlimit(resource.RLIMIT_CPU, (60,) * 2)
from agmodel.cli import main
main()
"""


def capped(*arguments):
    command = [sys.executable, "-c", CAPPED, *map(str, arguments)]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # each thread's stack counts as memory
    return subprocess.run(command, cwd=ROOT, env=one_thread, capture_output=True, text=True)


def refusal(*arguments):
    result = capped(*arguments)
    assert result.returncode == 1 and "Traceback" not in result.stderr, result.stderr
    return result.stderr


def test_a_huge_file(tmp_path):
    with (tmp_path / "huge.tsv").open("wb") as file:
        file.truncate(2**32)
    assert "over the limit of 200 MB" in refusal("check", tmp_path / "huge.tsv")


def test_a_line_of_millions_of_tokens(tmp_path):
    (tmp_path / "long.tsv").write_text("a\tb\n" + "ab " * 30_000_000 + "\tb\n")
    assert "line 2: A sequence has over 1,000 tokens" in refusal("check", tmp_path / "long.tsv")


def test_an_input_at_the_limit_works_and_one_past_it_does_not():
    assert len(capped("predict", "lookup-two-part", "000" + " t1" * 999).stdout.split("\n")) > 1000
    assert "over 1,000 tokens" in refusal("predict", "lookup-two-part", "000" + " t1" * 1000)


def test_settings_that_are_too_large():
    assert "4096" in refusal("train", "lookup-guided", "--hidden", 10**6)
    assert "500,000" in refusal("train", "lookup-guided", "--tables", 32, "--depth", 6)


def test_a_batch_that_would_not_fit(tmp_path):
    rows = "".join(f"{n}{' a' * 999}\t{'b ' * 1000}\n" for n in range(40))
    data = write_data(tmp_path / "data", train=rows)
    assert "Use a batch size of" in refusal("train", "custom-baseline", "--data", data)


@pytest.mark.parametrize("model", [name for name in MODELS if not MODELS[name].large])
def test_the_batch_that_is_advised_stays_within_what_it_was_given(model, monkeypatch, tmp_path):
    room = 2**26
    monkeypatch.setattr(memory, "LIMIT", memory.PROCESS + room)
    data = write_data(tmp_path / "data", train=f"{'a ' * 30}\t{'b ' * 30}\t0-0\n" * 2000)
    settings = Settings().changed(model=model, hidden=32, batch_size=2000)
    task = read_task(settings, DataFiles.of(data))
    with pytest.raises(InputError, match="batch size of") as refused:
        memory.check_memory(settings, task)
    advised = int(re.search(r"size of (\d+)", str(refused.value))[1])
    memory.check_memory(settings.changed(batch_size=advised), task)

    record = new_record(settings, "", describe_data(task, "given"), 2000)
    network = new_model(record)
    batch = batcher_of(record)(task.split("train")[:advised], torch.device("cpu"))
    optimizer = make_optimizer(network)
    with torch.profiler.profile(profile_memory=True) as profile:
        update(network, optimizer, batch)
    events = (e for e in profile.profiler.kineto_results.events() if e.name() == "[memory]")
    peak = max(accumulate(e.nbytes() for e in sorted(events, key=lambda e: e.start_ns())))
    assert room / 4 < peak < room


def test_scoring_takes_fewer_rows_at_once_where_they_may_run_long(guided):
    rows = [Example(("000",) * 20, ("000",))] * 128
    assert len(list(guided.predictor.batches(rows))) == 1
    wordy = replace(
        guided.predictor,
        length_ratio=100,
        batcher=guided.predictor.batcher._replace(targets=Vocabulary(list(map(str, range(5000))))),
    )
    assert {len(places) for places, _ in wordy.batches(rows)} == {1}


def test_weights_are_as_readable_as_a_runs_other_files(awkward_run):
    assert len({path.stat().st_mode for path in awkward_run.path.glob("[!.]*.*")}) == 1


def test_a_vocabulary_that_would_not_fit(tmp_path):
    data = write_data(tmp_path / "data", train="".join(f"{n}\t{n}\n" for n in range(50_000)))
    message = refusal("train", "custom-baseline", "--data", data, "--hidden", 4096)
    assert "50,003 kinds of output" in message and "over 8 GB" in message


def test_a_run_that_claims_ten_gigabytes_of_weights(awkward_run, tmp_path):
    path = shutil.copytree(awkward_run.path, tmp_path / "stranger") / "run.json"
    record = json.loads(path.read_text(encoding="utf-8"))
    record["settings"].update(hidden=4096, embedding=4096)
    record["data"]["target_vocabulary"] = [str(n) for n in range(300_000)]
    path.write_text(json.dumps(record))
    message = refusal("predict", path.parent, "<i>")
    assert "stranger is damaged" in message and "state_dict" in message
