"""How slow work reports its progress to whoever waits for it."""

from collections.abc import Callable

Progress = Callable[[int, int], object]  # told how much is done, and of how much


def no_progress(done: int, total: int) -> None:
    """Ignore a report, for work that nobody watches."""
