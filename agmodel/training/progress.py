"""Watching a run as it is made, and a watcher that draws progress bars on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress, TaskID

DOWNLOADING, GUIDING, TRAINING = "Downloading the model", "Learning the guidance", "Training"


class Watcher:
    """This one ignores everything. Another may raise, to stop the run."""

    def note(self, text: str) -> None:
        pass

    def progress(self, stage: str, done: int, total: int) -> None:
        pass


SILENT = Watcher()


class _Bars(Watcher):
    """A bar for each stage. None appears until the data has been accepted."""

    def __init__(self, title: str) -> None:
        console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.title, self.shown = title, Progress(console=console)
        self.bars: dict[str, TaskID] = {}

    def note(self, text: str) -> None:
        self.shown.console.print(text)

    def progress(self, stage: str, done: int, total: int) -> None:
        if stage not in self.bars:
            self.bars[stage] = self.shown.add_task(
                escape(self.title if stage == TRAINING and self.title else stage)
            )
            self.shown.start()
        self.shown.update(self.bars[stage], total=total, completed=done)


@contextmanager
def progress_bars(title: str, shown: bool) -> Iterator[Watcher]:
    bars = _Bars(title)
    try:
        yield bars if shown else SILENT
    finally:
        if bars.bars:
            bars.shown.stop()
