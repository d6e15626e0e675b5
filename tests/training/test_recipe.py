"""The parts of training that real data needs."""

import itertools
import random

import pytest
import torch

import agmodel
from agmodel import cli
from agmodel.config import preset
from agmodel.data.example import Example, guide
from agmodel.models.adam import Adam
from agmodel.models.layers import Dropout
from agmodel.training import loop
from agmodel.training.augmentation import Augmenter, augmented_row_count
from agmodel.training.preparation import total_steps
from agmodel.training.update import update_average
from tests.conftest import train_tiny, write_data
from tests.training.test_training import results

ROWS = "".join(f"k {a} {b} t\tk {a} {b} t s\t0 1 2 3 3\n" for a in "aei" for b in "lmn")


def plural(stem):
    links = tuple((position,) for position in [*range(1, len(stem) + 1), 0, len(stem) + 1])
    return Example(("[PL]", *stem), (*stem, "s"), links)


@pytest.fixture
def brief(tmp_path):
    """Options for a run of at most 40 steps, on which no output is ever right."""
    data = write_data(tmp_path / "data", train=ROWS, validation="k a t\tx\n")
    small = {"hidden": 8, "embedding": 4, "auto_epochs": 120, "choose_after": 0, "evaluations": 10}
    small["fewest_epochs"] = 0
    return {"data": data, "probe_up_to": 0, "progress": False} | small


def test_training_grows_with_the_root_of_the_rows():
    settings = preset("custom-transducer").changed(batch_size=20)
    assert [total_steps(settings, rows) for rows in (100, 2500, 40_000)] == [550, 2750, 11_000]
    assert [total_steps(settings, rows) for rows in (10_000, 20_000)] == [10_000, 10_000]
    assert total_steps(settings.changed(steps=7), 100) == 7
    assert total_steps(settings.changed(epochs=7), 100) == 35


def test_training_stops_when_validation_stalls_unless_its_length_is_given(tmp_path, brief):
    stopped = agmodel.train("custom-transducer", out=tmp_path / "stopped", **brief)
    assert stopped.record.total_steps == stopped.history.step.max() == 16
    assert stopped.snapshots[-1].step == 16
    given = agmodel.train("custom-transducer", out=tmp_path / "given", steps=40, **brief)
    assert given.history.step.max() == 40


@pytest.mark.parametrize("perfect", [False, True])
def test_only_a_perfect_score_stops_training_before_a_checkpoint_may_be_chosen(
    tmp_path, brief, perfect
):
    data = write_data(tmp_path / "other", train=ROWS, validation=ROWS if perfect else "k a t\tx\n")
    options = brief | {"data": data, "choose_after": 0.8, "hidden": 32, "auto_epochs": 450}
    run = agmodel.train("custom-transducer", out=tmp_path / "run", **options)
    assert (run.record.total_steps < 0.8 * 150) == perfect


def test_adam_takes_the_steps_that_torchs_class_does():
    ours, theirs = (torch.nn.Parameter(torch.arange(6.0)) for _ in range(2))
    unused = torch.nn.Parameter(torch.ones(2))
    optimizers = (
        Adam([unused, ours], 0.1, 0.9, 0.2),
        torch.optim.AdamW([theirs], 0.1, (0.9, 0.9), weight_decay=0.2),
    )
    for _ in range(3):
        for weight, optimizer in zip((ours, theirs), optimizers, strict=True):
            weight.grad = weight.detach().cos()
            optimizer.step()
    assert ours.tolist() == pytest.approx(theirs.tolist(), abs=1e-5)
    assert unused.tolist() == [1, 1]


def test_dropout_zeroes_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.05)(ones := torch.ones(333, 301))
    assert (dropped == 0).float().mean().item() == pytest.approx(0.05, abs=0.003)
    assert dropped.mean().item() == pytest.approx(1, abs=0.003)
    assert Dropout(0.05).eval()(ones).equal(ones)


@pytest.mark.parametrize("broken_at", [8, 16])
def test_a_run_with_averages_and_made_up_rows_resumes_exactly(
    tmp_path, brief, monkeypatch, broken_at
):
    save_state = loop.save_state

    def save_and_break(folder, step, *state):
        save_state(folder, step, *state)
        if step == broken_at:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "save_state", save_and_break)
        agmodel.train("custom-transducer", out=tmp_path / "broken", **brief)
    for name in ("broken", "whole"):
        agmodel.train("custom-transducer", out=tmp_path / name, resume=True, **brief)
    assert results(tmp_path / "broken") == results(tmp_path / "whole")


@pytest.mark.parametrize(
    "change",
    [{"label_smoothing": 0}, {"made_up_rows": 0}, {"average_weights": False}, {"beta2": 0.5}],
    ids=str,
)
def test_each_part_has_an_effect(tmp_path, brief, change):
    options = brief | {"steps": 4, "evaluations": 1}
    usual = agmodel.train("custom-bilstm", out=tmp_path / "usual", **options)
    changed = agmodel.train("custom-bilstm", out=tmp_path / "changed", **options | change)
    assert usual.history.task_loss.iloc[-1] != changed.history.task_loss.iloc[-1]


def test_the_checkpoint_is_chosen_on_as_many_rows_as_asked(tmp_path):
    rows = "a\tx\t0\n"
    data = write_data(tmp_path / "data", train=rows, validation=rows * 249 + "a\ty\n")
    options = {"data": data, "learning_rate": 0.05, "validation_rows": 250}
    run = train_tiny(tmp_path / "run", "custom-guided", **options)
    assert run.history.query("split == 'validation'").sequence_accuracy.max() == 249 / 250


def test_the_average_forgets_the_drawn_weights_and_then_lags():
    average, model = torch.nn.Linear(1, 1), torch.nn.Linear(1, 1)
    for step, expected in [(1, 1), (2, 17 / 9)]:
        torch.nn.init.constant_(model.weight, step)
        update_average(average, model, step)
        assert average.weight.item() == pytest.approx(expected)


def test_a_made_up_row_is_the_same_form_of_another_stem():
    rows = [plural(stem) for stem in ("kat", "kit", "bak", "bat")]
    made = Augmenter(rows, 10**6, masks=False).augment(rows * 50, random.Random(0))
    assert all(row == plural(row.source[1:]) for row in made)
    stems = {"".join(row.source[1:]) for row in made}
    assert stems == {"kat", "kit", "bat", "bit", "bak", "bik", "kak", "kik"}


STEMS = ["".join(letters) for letters in itertools.product("bcs", "aeo", "cns", "ae", "lt")]


def in_place(stem, written):
    return Example(tuple(stem), tuple(written), guide(tuple(range(len(stem))), len(stem)))


def in_order(stem):
    order = sorted(range(len(stem)), key=stem.__getitem__)
    return Example(tuple(stem), tuple(sorted(stem)), guide(tuple(order), len(stem)))


@pytest.mark.parametrize(
    ("rows", "made_up"),
    [
        ([plural(stem) for stem in STEMS], 1500),
        # Whether the vowel changes is up to something else, as with an umlaut in the plural.
        ([in_place(s, w) for s in STEMS for w in (s, s, s.replace("o", "ö"))], 1500),
        ([in_place(stem, stem.replace("ca", "ka")) for stem in STEMS], 0),
        ([in_order(stem) for stem in STEMS], 0),
    ],
    ids=["endings", "umlaut", "pronunciation", "sorting"],
)
def test_rows_are_made_up_unless_neighbours_decide(rows, made_up):
    assert augmented_row_count("auto", rows) == made_up
    assert augmented_row_count(7, rows) == 7


def test_by_default_pronunciation_is_not_taught_wrong_answers(tmp_path, monkeypatch, capsys):
    def said(stem):
        return stem.replace("ca", "ka")

    lines = [f"{' '.join(stem)}\t{' '.join(said(stem))}\t0 1 2 3 4\n" for stem in STEMS]
    data = write_data(tmp_path / "data", train="".join(lines[1:]), validation=lines[0])
    taught, augment = [], Augmenter.augment
    monkeypatch.setattr(Augmenter, "augment", lambda *a: taught.extend(made := augment(*a)) or made)
    for made_up, all_right in ("auto", True), (1500, False):
        words = [f"--data={data}", "--steps=4", "--evaluations=1", "--probe-up-to=0"]
        words += [] if made_up == "auto" else [f"--made-up-rows={made_up}"]
        cli.main(["train", "custom-transducer", f"--out={tmp_path / str(made_up)}", *words])
        pairs = [("".join(row.source), "".join(row.target)) for row in taught]
        assert all(said(word) == sound for word, sound in pairs if word.isalpha()) == all_right
        assert ("No rows are made up" in capsys.readouterr().err) == all_right


def test_words_and_rows_without_links_get_no_swaps():
    words = [plural(("red", word, "sat")) for word in ("cat", "dog")]
    rows = (words + [plural(stem)._replace(guidance=None) for stem in ("kat", "kit")]) * 50
    assert Augmenter(rows, 10**6, masks=False).augment(rows, random.Random(0)) == rows


@pytest.mark.parametrize(("second", "noted"), [("y", True), ("x", False)])
def test_a_two_part_model_that_cannot_fit_names_the_transducer(tmp_path, second, noted):
    rows = f"a b\tx\t0\na c\t{second}\t0\n"
    data = write_data(tmp_path / "data", train=rows, validation=rows)
    run = train_tiny(tmp_path / "run", "custom-two-part", data=data, steps=40, learning_rate=0.02)
    notes = " ".join(run.record.data.notes)
    assert ("only 50%" in notes and "custom-transducer" in notes) == noted
    assert ("own training rows" in notes) == noted
