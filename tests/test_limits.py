"""What is past a limit is refused by a process that has little memory and little time."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT, write_data

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's resource limits")

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (1500 * 2**20,) * 2)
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
    assert "line 2: over 1,000 tokens" in refusal("check", tmp_path / "long.tsv")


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


def test_a_vocabulary_that_would_not_fit(tmp_path):
    data = write_data(tmp_path / "data", train="".join(f"{n}\t{n}\n" for n in range(50_000)))
    message = refusal("train", "custom-baseline", "--data", data, "--hidden", 1024)
    assert "sizes of 1000 or less" in message


def test_a_run_that_claims_ten_gigabytes_of_weights(awkward_run, tmp_path):
    path = shutil.copytree(awkward_run.path, tmp_path / "stranger") / "run.json"
    record = json.loads(path.read_text(encoding="utf-8"))
    record["settings"].update(hidden=4096, embedding=4096)
    record["data"]["target_vocabulary"] = [str(n) for n in range(300_000)]
    path.write_text(json.dumps(record))
    message = refusal("predict", path.parent, "<i>")
    assert "stranger is damaged" in message and "state_dict" in message
