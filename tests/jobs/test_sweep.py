import contextlib
import os
import subprocess
import sys
import time
import warnings

import psutil
import pytest

import agmodel
from agmodel import cli
from agmodel.errors import InputError
from agmodel.jobs.grid import read_grid
from agmodel.jobs.runner import train_each
from agmodel.runs import folder as files
from benchmarks.browser import free_port
from tests.conftest import INPUTS, ROOT, write_data

MANY = list(range(1, 1001))
SPEC = """
hidden = 8
steps = 150
evaluations = 1
probe_up_to = 0
seed = [1, 2]

[[runs]]
preset = "lookup-guided"

[[runs]]
preset = "custom-guided"
data = "mine"
"""


def sweep(plans, out, jobs, scheduler, device):
    return train_each([plan.under(out) for plan in plans], jobs, scheduler, device)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """The spec's plans, and the folder in which this machine has trained them."""
    folder = tmp_path_factory.mktemp("sweep")
    write_data(folder / "mine", train=(INPUTS / "clean.tsv").read_text())
    (folder / "spec.toml").write_text(SPEC)
    plans = read_grid(folder / "spec.toml")
    assert [r.status for r in sweep(plans, folder / "out", 2, None, "cpu")] == ["trained"] * 4
    return plans, folder / "out"


def test_finished_runs_are_skipped(local):
    assert [result.status for result in sweep(*local, 2, None, "cpu")] == ["skipped"] * 4


def test_only_the_median_run_keeps_its_weights_and_the_sweep_stays_finished(tmp_path):
    spec = 'preset = "lookup-guided"\nhidden = 16\nsteps = 40\nevaluations = 1\nprobe_up_to = 0\n'
    spec += 'learning_rate = 0.03\nweights = "median"\nseed = [1, 2, 3]'
    (tmp_path / "spec.toml").write_text(spec)
    plans = read_grid(tmp_path / "spec.toml")
    for status in ("trained", "skipped"):
        assert [r.status for r in sweep(plans, tmp_path / "out", 1, None, "cpu")] == [status] * 3
    runs = [agmodel.load(tmp_path / "out" / plan.folder) for plan in plans]
    runs.sort(key=lambda run: run.unsteered(run.scores).sequence_accuracy.iloc[2:].mean())
    assert [run.has_weights for run in runs] == [False, True, False]
    for run in runs:
        run.verify()


def test_a_failed_run_loses_no_other(tmp_path, capsys):
    spec = 'preset = "lookup-guided"\nhidden = 8\nsteps = 3\nlearning_rate = [1e30, 0.01]'
    (tmp_path / "spec.toml").write_text(spec)
    with pytest.raises(SystemExit, match="1 trained, 0 skipped, 1 failed"):
        cli.main(
            ["sweep", str(tmp_path / "spec.toml"), "--out", str(tmp_path / "out"), "--jobs", "1"]
        )
    assert "NaN" in capsys.readouterr().err
    assert agmodel.load(tmp_path / "out/lookup-guided/learning-rate-0.01_seed-1").record.finished


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("hidden = 8", "needs a preset"),
        ('preset = "lookup-guided"\nhiden = [8]', "Nearest: hidden"),
        ('preset = "lookup-guided"\n[[runs]]\nhidden = 8\n[[runs]]\nhidden = 9', "would share"),
        (
            f'preset = "lookup-guided"\nseed = {MANY}\nhidden = {MANY}\nsteps = {MANY}',
            "over 10,000",
        ),
        (f'preset = "lookup-guided"\nseed = {MANY}' + "\n[[runs]]" * 11, "over 10,000 runs"),
    ],
    ids=["no preset", "misspelt", "one folder", "a billion runs", "many tables"],
)
def test_a_bad_spec_is_refused_whole(tmp_path, spec, message):
    (tmp_path / "spec.toml").write_text(spec)
    with pytest.raises(InputError, match=message):
        read_grid(tmp_path / "spec.toml")


def test_files_are_named_relative_to_the_spec_and_tests_make_no_grid(tmp_path):
    spec = 'preset = "custom-guided"\ntrain_file = ["a", "b"]\ntest_file = ["x", "y"]'
    (tmp_path / "spec.toml").write_text(spec)
    assert [plan.data for plan in read_grid(tmp_path / "spec.toml")] == [
        {"train_file": tmp_path / name, "test_file": [tmp_path / "x", tmp_path / "y"]}
        for name in "ab"
    ]


def test_the_workers_end_with_a_sweep_that_is_killed(tmp_path):
    spec = 'preset = "lookup-guided"\nhidden = 8\nsteps = 1_000_000\nseed = [1, 2]'
    (tmp_path / "spec.toml").write_text(spec)
    command = [sys.executable, "-m", "agmodel", "sweep", tmp_path / "spec.toml", "--jobs", "2"]
    with psutil.Popen([*command, "--out", tmp_path / "out"], cwd=ROOT) as process:
        while len(list(tmp_path.glob(f"out/*/*/{files.RECORD}"))) < 2:
            assert process.poll() is None
            time.sleep(0.1)
        workers = process.children(recursive=True)
        process.kill()
    deadline = time.monotonic() + 60
    while (left := list(filter(lives, workers))) and time.monotonic() < deadline:
        time.sleep(0.1)
    for worker in left:
        worker.kill()
    assert len(workers) >= 2 and not left


def lives(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_the_full_specs_are_the_papers():
    assert len(read_grid((ROOT / "experiments") / "grid-full.toml")) == 2 * 4 * 5 * 5 * 3
    assert len(read_grid((ROOT / "experiments") / "rewriting-full.toml")) == 2 * 2 * 3 * 50


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(local, tmp_path):
    from distributed import Client

    plans, expected = local
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with contextlib.ExitStack() as stack:

        def dask(*arguments):
            private = [
                "--host",
                "127.0.0.1",
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
            ]
            command = [sys.executable, "-m", "dask", *arguments, *private]
            environment = os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": str(tmp_path)}
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, env=environment))
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", str(port))
        client = stack.enter_context(Client(address, timeout=120))
        with warnings.catch_warnings(), pytest.raises(UserWarning, match="has no workers"):
            warnings.filterwarnings("error", "The scheduler")
            next(sweep(plans, tmp_path / "out", None, address, "cpu"))
        workers = {
            n: dask("worker", address, "--nthreads", "1", "--no-nanny", "--name", n) for n in "ab"
        }
        client.wait_for_workers(2, timeout=120)

        results = sweep(plans, tmp_path / "out", None, address, "cpu")
        statuses = [next(results).status]
        busy = [worker for worker, tasks in client.processing().items() if tasks]
        workers[client.scheduler_info()["workers"][busy[0]]["name"]].kill()
        statuses += [result.status for result in results]

    assert statuses == ["trained"] * 4
    for plan in plans:
        here, there = (
            agmodel.load(expected / plan.folder),
            agmodel.load(tmp_path / "out" / plan.folder),
        )
        assert there.record.scores == here.record.scores
        assert (there.path / files.WEIGHTS).read_bytes() == (here.path / files.WEIGHTS).read_bytes()
        assert there.split("train") == here.split("train")
