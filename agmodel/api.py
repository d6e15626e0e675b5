"""The two functions that a program starts from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agmodel.config import resolve
from agmodel.data.corpus import DataFiles, Place
from agmodel.runs.catalog import default_folder, find_run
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
    from agmodel.training.progress import progress_bars

    chosen, start = resolve(preset, **settings), Path(preset).stem
    given = DataFiles.of(data and Path(data).expanduser(), train_file, validation_file, test_file)
    name = "-".join([start, *([given.name] if given else []), f"seed{chosen.seed}"])
    folder = Path(out).expanduser() if out else default_folder(name, reuse=resume or overwrite)
    with progress_bars(folder.name, shown=progress) as watch:
        return pipeline.train(chosen, folder, given, resume, overwrite, device, watch, start)
