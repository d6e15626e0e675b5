"""A progress bar for one run, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from agmodel.runs.folder import Record


def new_progress(shown: bool = True) -> Progress:
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = Progress.get_default_columns()
    return Progress(*columns, MofNCompleteColumn(), console=console, disable=not shown)


@contextmanager
def progress_bar(title: str, shown: bool) -> Iterator[Callable[[Record, int], None]]:
    """Yields a watcher. The bar appears with its first call, once the data has been accepted."""
    progress = new_progress(shown)
    bar = progress.add_task(escape(title))

    def watch(record: Record, step: int) -> None:
        if shown and not progress.live.is_started:
            for note in record.data.notes:
                progress.console.print(note)
            progress.start()
        progress.update(bar, total=record.total_steps, completed=step)

    try:
        yield watch
    finally:
        if progress.live.is_started:
            progress.stop()
