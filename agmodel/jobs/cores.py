"""Training runs side by side on this machine, each in a process of its own."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import joblib
import psutil

from agmodel import plugins
from agmodel.errors import InputError
from agmodel.training.plan import Plan


class Result(NamedTuple):
    """How the training of one run ended."""

    folder: Path
    status: Literal["trained", "skipped", "failed"]
    error: str = ""


def failure(plan: Plan, error: BaseException) -> Result:
    """Return the result of a run that ended in this error."""
    message = error.message if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return Result(plan.folder, "failed", message)


def on_cores(plans: list[Plan], jobs: int | None, device: str) -> Iterator[Result]:
    """Train the plans, up to `jobs` at once, and yield each result as it comes."""
    left = {plan.folder: plan for plan in plans}
    train = joblib.delayed(_train)
    plugin_names = list(plugins.for_workers(plan.settings for plan in plans))
    try:
        for result in _pool(jobs or -1, plugin_names)(train(plan, device) for plan in plans):
            del left[result.folder]
            yield result
    except BrokenProcessPool:
        # A killed process takes its pool along. In pools of their own, only its run can fail.
        for plan in left.values():
            try:
                yield from _pool(2, plugin_names)([train(plan, device)])
            except BrokenProcessPool:
                yield Result(plan.folder, "failed", "Its process was killed, perhaps for memory.")


def exit_unless(wanted: Callable[[], bool]) -> None:
    """End this process as soon as it is not wanted. A run resumes after that as after any kill."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while wanted():
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _pool(jobs: int, plugin_names: list[str]) -> joblib.Parallel:
    return joblib.Parallel(
        jobs,
        return_as="generator_unordered",
        batch_size=1,
        initializer=_start_worker,
        initargs=(os.getpid(), plugin_names),
    )


def _start_worker(parent: int, plugin_names: list[str]) -> None:
    """Load the plugins, and watch the parent, which cannot stop its workers once it is killed."""
    process = psutil.Process(parent)
    exit_unless(lambda: process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    plugins.load(plugin_names)


def _train(plan: Plan, device: str) -> Result:
    """Train or resume one run in a worker. An error comes back as its result."""
    from agmodel.training.pipeline import train  # only the workers need torch

    try:
        train(plan, resume=True, device=device)
    except Exception as error:
        return failure(plan, error)
    return Result(plan.folder, "trained")
