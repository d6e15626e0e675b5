"""The two functions that a program starts from."""

from pathlib import Path
from typing import Any

from agmodel.config import resolve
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
    **settings: Any,
) -> Run:
    """Train a preset, or the settings in a TOML file, changed by any keyword such as seed=2."""
    from agmodel.training import loop
    from agmodel.training.progress import progress_bar

    chosen = resolve(preset, **settings)
    given = Path(data).expanduser() if data else None
    name = "-".join(
        [Path(preset).stem, *([given.resolve().name] if given else []), f"seed{chosen.seed}"]
    )
    folder = Path(out).expanduser() if out else default_folder(name, reuse=resume or overwrite)
    with progress_bar(folder.name, shown=progress) as watch:
        return loop.train(chosen, folder, given, resume, overwrite, device, watch)
