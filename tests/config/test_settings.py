import json
import pickle

import pytest

import agmodel
from agmodel.config import preset, resolve
from agmodel.errors import InputError
from agmodel.training.preparation import total_steps
from tests.conftest import train_tiny


def test_another_models_setting_is_named_in_a_warning_and_not_stored(tmp_path):
    with pytest.warns(UserWarning, match="cell does not apply to the two-part model"):
        run = train_tiny(tmp_path / "run", "lookup-two-part", cell="lstm", evaluations=1)
    stored = json.loads((run.path / "run.json").read_text())["settings"]
    assert "state_reset" in stored and "cell" not in stored
    assert run.settings.hidden == 16 and not hasattr(run.settings, "cell")


def test_a_task_adds_its_own_settings_and_they_reach_a_worker():
    lookup = preset("lookup-guided").changed(bits=4)
    assert pickle.loads(pickle.dumps(lookup)) == lookup and lookup.bits == 4
    with pytest.warns(UserWarning, match="bits does not apply to .* the task rewriting"):
        assert "bits" not in dict(lookup.changed(task="rewriting", bits=5))


@pytest.mark.filterwarnings("error")
def test_a_change_of_model_keeps_what_applies(tmp_path):
    changed = preset("lookup-guided").changed(model="two-part", state_reset=False)
    assert (changed.hidden, changed.state_reset) == (512, False)
    assert "alignment" not in dict(changed)
    (tmp_path / "mine.toml").write_text('preset = "lookup-two-part"\ncell = "lstm"\n')
    assert resolve(tmp_path / "mine.toml", model="seq2seq").cell == "lstm"


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("lookup-baseline", ("seq2seq", "none", "baseline", "Baseline")),
        ("lookup-guided", ("seq2seq", "guided", "guided", "Guided")),
        ("lookup-gumbel", ("seq2seq", "gumbel", "gumbel", "Gumbel")),
        ("lookup-oracle", ("seq2seq", "oracle", "oracle-trained", "Oracle-trained")),
        ("lookup-two-part", ("two-part", "guided", "two-part", "Two-part")),
    ],
)
def test_model_and_supervision_are_two_facts(name, facts):
    settings = preset(name)
    assert (settings.model, settings.supervision, settings.condition, settings.label) == facts


@pytest.mark.parametrize("name", ["steps", "epochs"])
def test_a_length_of_training_past_the_limit_is_refused(name):
    with pytest.raises(InputError, match=f"{name}: .* 1000000000"):
        agmodel.train("lookup-guided", **{name: 10**19})


@pytest.mark.parametrize("model", ["twopart", 3, ["seq2seq"]])
def test_an_unknown_model_is_refused(model):
    with pytest.raises(InputError, match="There is no model"):
        preset("lookup-guided").changed(model=model)


@pytest.mark.parametrize(("length", "steps"), [({"steps": 10}, 10), ({"epochs": 3}, 12)])
def test_an_explicit_length_wins_over_auto_steps(length, steps):
    settings = resolve("custom-bilstm", auto_steps=True, batch_size=25, **length)
    assert total_steps(settings, rows=100) == steps
    assert not settings.auto_steps, "or training might stop early"
