"""The functions that a program starts from."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from agmodel.config import Settings, resolve
from agmodel.data.splits import DataFiles, PathName
from agmodel.errors import InputError
from agmodel.paths import expanded
from agmodel.pretrained.settings import folder_name, import_settings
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
    train_file: PathName | None = None,
    validation_file: PathName | None = None,
    test_file: PathName | Iterable[PathName] = (),
    **settings: Any,
) -> Run:
    """Train a preset, or the settings in a TOML file, changed by any keyword such as seed=2."""
    from agmodel.training import pipeline
    from agmodel.training.plan import Plan
    from agmodel.training.progress import progress_bars

    chosen = resolve(preset, **settings)
    preset_name = Path(preset).stem
    files = DataFiles.of(data, train_file, validation_file, test_file)
    model_name = f"{preset_name}-{files.name}" if files else preset_name
    name = f"{model_name}-seed{chosen.seed}"
    with ExitStack() as stack:
        if out:
            folder = expanded(out)
        elif resume or overwrite:
            folder = default_folder(name, reuse=True)
        else:
            folder = new_folder(name)
            stack.callback(remove_if_unused, folder)
        if resume and preset_name == preset:  # and not a file of settings
            chosen = _as_begun(folder, preset_name, chosen, settings)
        plan = Plan(folder, chosen, preset_name, files)
        watch = stack.enter_context(progress_bars(folder.name, shown=progress))
        return pipeline.train(plan, resume, overwrite, device, watch)


def _as_begun(folder: Path, preset: str, now: Settings, changes: dict[str, Any]) -> Settings:
    """Return the settings with which to resume the run in `folder`.

    They are the run's saved settings with the `changes`, since a release may have changed its
    preset. They are `now` if the folder holds no run of this preset and seed, or one that is being
    replaced.
    """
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
            folder = new_folder(folder_name(str(name)))
            stack.callback(remove_if_unused, folder)
        watch = stack.enter_context(progress_bars(folder.name, shown=progress))
        return importing.import_model(chosen, folder, watch)


def compare(
    data: PathName | None = None,
    *,
    train_file: PathName | None = None,
    validation_file: PathName | None = None,
    test_file: PathName | Sequence[PathName] = (),
    models: Sequence[PathName] | None = None,
    seeds: int = 3,
    ensemble: bool = False,
    out: PathName | None = None,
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
