"""A page names a setting by its field, wherever the message has been on its way there."""

from pathlib import Path

import pytest

import agmodel
from agmodel.config import Settings
from agmodel.errors import InputError
from agmodel.jobs import runner
from agmodel.jobs.background import Status
from agmodel.jobs.cores import failure
from agmodel.messages import Setting
from agmodel.training.plan import Plan
from agmodel.ui.fields import without_flags
from tests.conftest import write_data


def test_a_users_text_that_looks_like_a_flag_stays():
    error = InputError("'3 --encoding' is odd. Use ", Setting("features_separator", "|"), ".")
    assert str(error) == "'3 --encoding' is odd. Use --features-separator '|'."
    assert without_flags(error) == "'3 --encoding' is odd. Use “Features separator” set to |."


def test_a_failed_job_keeps_the_settings_of_its_error(monkeypatch):
    plan = Plan(Path("run"), Settings())
    failed = failure(plan, InputError("Use ", Setting("guidance", "diagonal"), "."))
    monkeypatch.setattr(runner, "_with_guidance", lambda plans, watch: plans)
    monkeypatch.setattr(runner, "train_each", lambda *_: [failed])
    with pytest.raises(InputError) as raised:
        runner.train_all([plan])
    stored = Status(state="failed", error=raised.value.message).model_dump_json()
    error = Status.model_validate_json(stored).error
    assert without_flags(error).endswith("run: Use “Guidance” set to Diagonal.")


def test_a_run_keeps_the_settings_of_its_notes(tmp_path):
    data = write_data(tmp_path / "data", train="a b\tb\nb a\ta\n", test="a b\tB\n")
    run = agmodel.train("custom-baseline", data=data, out=tmp_path / "run", steps=1, progress=False)
    notes = " ".join(map(without_flags, agmodel.load(run.path).record.data.notes))
    assert "With “Lowercase” it is 100%." in notes
