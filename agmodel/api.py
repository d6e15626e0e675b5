"""The functions that a program starts from."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from agmodel.config import Settings, resolve
from agmodel.config.recipes import USUAL_MODELS
from agmodel.data.corpus import DataFiles, Place
from agmodel.errors import InputError
from agmodel.paths import expanded
from agmodel.pretrained.settings import import_settings, run_name
from agmodel.runs.catalog import default_folder, find_run
from agmodel.runs.folder import NEXT, read_record
from agmodel.runs.lock import remove_if_unused
from agmodel.runs.manage import new_folder
from agmodel.runs.run import Run


def load(run: str | Path, device: str = "cpu") -> Run:
    """Open a run folder, or the shipped run of a preset such as "lookup-guided"."""
    return Run.open(find_run(run), device)


def train(
    preset: str | Path,
    *,
    data: str | Path | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    progress: bool = True,
    train_file: Place | None = None,
    validation_file: Place | None = None,
    test_file: Place | Iterable[Place] = (),
    **settings: Any,
) -> Run:
    """Train a preset, or the settings in a TOML file, changed by any keyword such as seed=2."""
    from agmodel.training import pipeline
    from agmodel.training.plan import Plan
    from agmodel.training.progress import progress_bars

    chosen, start = resolve(preset, **settings), Path(preset).stem
    given = DataFiles.of(data, train_file, validation_file, test_file)
    name = "-".join([start, *([given.name] if given else []), f"seed{chosen.seed}"])
    with ExitStack() as stack:
        if out or resume or overwrite:
            folder = expanded(out) if out else default_folder(name, reuse=True)
        else:
            stack.callback(remove_if_unused, folder := new_folder(name))
        if resume and start == preset:
            chosen = _as_begun(folder, start, chosen, settings)
        watch = stack.enter_context(progress_bars(folder.name, shown=progress))
        return pipeline.train(Plan(folder, chosen, start, given), resume, overwrite, device, watch)


def _as_begun(folder: Path, preset: str, now: Settings, changes: dict[str, Any]) -> Settings:
    """A run goes on as it began, though a later release has changed its preset."""
    with suppress(InputError):
        record = read_record(folder)
        saved = record.settings
        alike = (saved.task, saved.condition, saved.seed) == (now.task, now.condition, now.seed)
        if alike and record.preset in ("", preset) and not (folder / NEXT).exists():
            return saved.changed(**changes)
    return now


def import_model(
    name: str | Path, *, out: str | Path | None = None, progress: bool = True, **settings: Any
) -> Run:
    """Make a run of a Hugging Face model that writes text: a folder, NAME, or NAME@REVISION."""
    from agmodel.pretrained import importing
    from agmodel.training.progress import progress_bars

    if not isinstance(name, str | os.PathLike):
        raise InputError(
            "import_model takes a model's name on the Hugging Face Hub or its folder, not a "
            f"{type(name).__name__}. Write the model and its tokenizer to one folder with their "
            "save_pretrained, and give that folder."
        )
    chosen = import_settings(str(name), **settings)
    with ExitStack() as stack:
        if out:
            folder = expanded(out)
        else:
            stack.callback(remove_if_unused, folder := new_folder(run_name(str(name))))
        watch = stack.enter_context(progress_bars(folder.name, shown=progress))
        return importing.import_model(chosen, folder, watch)


def compare(
    data: Place | None = None,
    *,
    train_file: Place | None = None,
    validation_file: Place | None = None,
    test_file: Place | Sequence[Place] = (),
    models: Sequence[Place] = USUAL_MODELS,
    seeds: int = 3,
    ensemble: bool = False,
    out: Place | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    device: str = "auto",
    progress: bool = True,
    **settings: Any,
) -> pd.DataFrame:
    """Train presets over seeds, and give each one's accuracy and its difference from the first."""
    from agmodel.comparison.commands import train_and_report

    named = {"data": data, "train_file": train_file, "validation_file": validation_file}
    models = [models] if isinstance(models, str) else models
    comparison, _ = train_and_report(
        named | {"test_file": test_file},
        models,
        seeds,
        out,
        jobs,
        scheduler,
        device,
        progress,
        settings,
        overwrite,
        ensemble,
    )
    return comparison.table
