import itertools
import os
import signal
import subprocess
import sys
import time

import pytest
import torch

import agmodel
from agmodel.config import preset
from agmodel.errors import InputError
from agmodel.runs import folder as files
from tests.conftest import ROOT, TINY, train_tiny, train_until_the_disk_is_full, write_data

RESULTS = files.WEIGHTS, files.HISTORY, files.SNAPSHOTS, files.LENGTHS


def results(folder):
    return [(folder / name).read_bytes() for name in RESULTS]


def test_guidance_teaches_where_to_look_and_a_baseline_does_not_learn_it(tmp_path):
    looks = {}
    for condition in ("guided", "baseline"):
        run = train_tiny(
            tmp_path / condition, f"lookup-{condition}", hidden=32, steps=150, learning_rate=0.01
        )
        looks[condition] = (
            run.evaluate().set_index("name").attention_accuracy["heldout_compositions"]
        )
    assert looks["guided"] > 0.95
    assert looks["baseline"] < 0.7


def test_a_seed_repeats_and_leaves_the_callers_random_numbers(tmp_path):
    state = torch.get_rng_state()
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        train_tiny(tmp_path / name, "lookup-gumbel", seed=seed)
    assert results(tmp_path / "a") == results(tmp_path / "b")
    assert results(tmp_path / "a")[0] != results(tmp_path / "c")[0]
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    "change",
    [
        {"task_weight": 0.1},
        {"guidance_weight": 5},
        {"teacher_forcing": 0.5},
        {"cooldown": 0.9},
        {"clip_norm": 1e-7},
        {"guidance_noise": 0.5},
        {"forced_share": 0.5},
        {"state_swap": 0.5},
    ],
    ids=str,
)
def test_each_training_setting_has_an_effect(tmp_path, change):
    usual, changed = (
        train_tiny(tmp_path / "usual", evaluations=1),
        train_tiny(tmp_path / "changed", evaluations=1, **change),
    )
    assert usual.history.task_loss.iloc[-1] != changed.history.task_loss.iloc[-1]


def test_the_checkpoint_is_the_latest_best_on_validation(tmp_path):
    # Validation wants the common answer for "a", which holds until its own row is learned.
    rows = {"train": "a\ty\t0\n" + "b\tx\t0\n" * 30, "validation": "a\tx\n", "test": "a\ty\n"}
    data = write_data(tmp_path / "data", **rows)
    run = train_tiny(
        tmp_path / "run", "custom-guided", data=data, steps=120, evaluations=30, learning_rate=0.01
    )
    curve = run.history.query("split == 'validation'").set_index("step").sequence_accuracy
    assert curve.iloc[-1] == 0
    assert run.record.best_step == curve.index[curve == 1][-1]
    assert run.predict("a").output == ["x"]
    options = {"steps": 120, "evaluations": 30, "learning_rate": 0.01, "choose_after": 0.9}
    late = train_tiny(tmp_path / "late", "custom-guided", data=data, **options)
    assert run.record.best_step < 108 <= late.record.best_step


def test_a_run_is_not_overwritten_unasked(tmp_path):
    train_tiny(tmp_path / "run")
    before = results(tmp_path / "run")
    with pytest.raises(InputError, match="already holds a run"):
        train_tiny(tmp_path / "run", seed=2)
    with pytest.raises(InputError, match="other settings: seed 1"):
        train_tiny(tmp_path / "run", seed=2, resume=True)
    with pytest.raises(InputError, match="is not a run folder"):
        train_tiny(tmp_path, overwrite=True)
    assert results(tmp_path / "run") == before
    assert train_tiny(tmp_path / "run", seed=2, overwrite=True).settings.seed == 2


def test_runs_without_a_folder_get_names_of_their_own(runs_folder):
    assert [train_tiny(None).path for _ in range(2)] == [
        runs_folder / "lookup-guided-seed1",
        runs_folder / "lookup-guided-seed1-2",
    ]


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize(
    ("name", "sent"), [("lookup-gumbel", "SIGINT"), ("lookup-two-part", "SIGKILL")]
)
def test_after_a_signal_resuming_ends_as_an_unbroken_run(tmp_path, name, sent):
    changes, broken = (
        TINY | {"steps": 120, "evaluations": 8, "teacher_forcing": 0.5},
        tmp_path / "broken",
    )
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in changes.items()]
    command = [sys.executable, "-m", "agmodel", "train", name, "--out", broken, *flags]
    with subprocess.Popen(
        command,
        cwd=ROOT,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # a background shell ignores it
    ) as process:
        while not ((broken / files.RECORD).exists() and files.read_record(broken).step):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(getattr(signal, sent))
        assert "Traceback" not in process.communicate()[1]
    run = agmodel.load(broken)
    assert not run.record.finished
    assert run.predict("000 t1").attention
    train_tiny(broken, name, resume=True, **changes)
    train_tiny(tmp_path / "whole", name, **changes)
    assert results(broken) == results(tmp_path / "whole")
    assert not (broken / files.RESUME).exists()


def test_a_disk_that_fills_at_any_write_loses_nothing(tmp_path):
    data = write_data(tmp_path / "data", train="a b\tb a\t1 0\nb a\ta b\t1 0\n")
    options = {"preset": "custom-guided", "data": data, "steps": 4, "evaluations": 2}
    train_tiny(tmp_path / "whole", **options)
    for room in itertools.count():
        folder = tmp_path / str(room)
        if train_until_the_disk_is_full(room, folder, **options):
            break
        if room:
            agmodel.load(folder).verify()
        train_tiny(folder, resume=True, **options)
        assert results(folder) == results(tmp_path / "whole")
    assert room > 15


@pytest.mark.parametrize("evaluations", [1, 12])
def test_nan_stops_the_run_and_keeps_the_last_good_checkpoint(tmp_path, evaluations):
    with pytest.raises(InputError, match="became NaN at step"):
        train_tiny(tmp_path / "run", learning_rate=1e30, evaluations=evaluations)
    run = agmodel.load(tmp_path / "run")
    run.verify()
    assert torch.tensor(run.predict("000 t1").attention).isfinite().all()


def test_bad_data_is_refused_before_a_folder_is_made(tmp_path):
    cases = {
        "line 2": {"train": "a\tx\t0\n", "test": "a\tx\na\n"},
        "needs guidance": {"train": "a\tx\n"},
        "batch size of 8 or less": {"train": f"{'a ' * 1000}\t{'x ' * 1000}\t0-0\n" * 20},
    }
    for index, (message, splits) in enumerate(cases.items()):
        data = write_data(tmp_path / str(index), **splits)
        with pytest.raises(InputError, match=message):
            agmodel.train("custom-guided", data=data, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_two_part_learns_from_many_to_many_and_missing_guidance(tmp_path):
    pairs = list(itertools.product("abcd", repeat=2))
    links = ["0-0 1-0 2-1 3-1", "0-0 1-0 2-1 3-1", "0-0 1-0", ""]
    rows = "".join(
        f"{a} {a} {b} {b}\t{a.upper()} {b.upper()}\t{links[(i + i // 4) % 4]}\n"
        for i, (a, b) in enumerate(pairs)
    )
    data = write_data(tmp_path / "data", train=rows, validation=rows)
    run = train_tiny(
        tmp_path / "run", "custom-two-part", data=data, hidden=32, steps=200, learning_rate=0.01
    )
    assert run.evaluate().sequence_accuracy.min() == 1


@pytest.mark.parametrize(
    "task",
    [
        "lookup",
        "lookup-reversed",
        "lookup-noisy",
        "rewriting",
        "scan-jump",
        "scan-length",
        "custom",
    ],
)
def test_a_baseline_is_its_guided_preset_without_the_guidance(task):
    assert preset(f"{task}-baseline") == preset(f"{task}-guided").changed(guidance_weight=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hiden": 3}, "Nearest: hidden"),
        ({"hidden": 0}, "hidden: "),
        ({"placement": "post-rnn"}, "needs pre-rnn"),
        ({"device": "tpu"}, "no device"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        train_tiny(tmp_path / "run", **change)
