"""Watching a run as it is made, and a watcher that draws progress bars on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress, TaskID

DOWNLOADING = "Downloading the model"
GUIDING = "Learning the guidance"
TRAINING = "Training"


class Watcher:
    """Receives a run's notes and progress, and ignores them. A subclass may raise to stop it."""

    def note(self, text: str) -> None:
        pass

    def progress(self, stage: str, done: int, total: int) -> None:
        pass


SILENT = Watcher()


class _Bars(Watcher):
    """A bar for each stage. None appears until the data has been accepted."""

    def __init__(self, title: str) -> None:
        # In a notebook without ipywidgets, rich would warn at every redraw. It draws text then.
        jupyter = None if find_spec("ipywidgets") else False
        console = Console(
            stderr=True,
            markup=False,
            highlight=False,
            emoji=False,
            soft_wrap=True,
            force_jupyter=jupyter,
        )
        self.title = title
        self.display = Progress(console=console)
        self.bars: dict[str, TaskID] = {}

    def note(self, text: str) -> None:
        self.display.console.print(text)

    def progress(self, stage: str, done: int, total: int) -> None:
        if stage not in self.bars:
            label = self.title if stage == TRAINING and self.title else stage
            self.bars[stage] = self.display.add_task(escape(label))
            self.display.start()
        self.display.update(self.bars[stage], total=total, completed=done)


@contextmanager
def progress_bars(title: str, shown: bool) -> Iterator[Watcher]:
    """Yield a watcher that draws bars, or else a silent one. `title` labels the training bar."""
    watcher = _Bars(title)
    try:
        yield watcher if shown else SILENT
    finally:
        if watcher.bars:
            watcher.display.stop()
