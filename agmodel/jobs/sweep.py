"""Training all runs of a grid, on this machine's cores or on a Dask cluster."""

import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from pathlib import Path

import joblib
import psutil

from agmodel.data.corpus import DataFiles
from agmodel.errors import InputError
from agmodel.jobs.cluster import on_cluster
from agmodel.jobs.grid import Point
from agmodel.jobs.median_run import keep_median_weights
from agmodel.jobs.results import Result, failure, is_finished
from agmodel.pretrained.download import fetch
from agmodel.pretrained.settings import PretrainedSettings
from agmodel.runs import folder as files
from agmodel.training.pipeline import train
from agmodel.training.progress import DOWNLOADING, Watcher


def sweep(
    points: list[Point], out: Path, jobs: int | None, scheduler: str | None, device: str
) -> Iterator[Result]:
    """A result for every point, as each ends. A failure stops no other run."""
    failed = set()
    for result in _results(points, out, jobs, scheduler, device):
        if result.status == "failed":
            failed.add(Path(result.name).parent)
        yield result
    keep_median_weights([p for p in points if Path(p.name).parent not in failed], out)


def _results(
    points: list[Point], out: Path, jobs: int | None, scheduler: str | None, device: str
) -> Iterator[Result]:
    waiting = []
    for point in points:
        try:
            if is_finished(point, out):
                yield Result(point.name, "skipped")
            else:
                waiting.append(point)
        except InputError as error:
            yield failure(point, error)
    if waiting and scheduler:
        yield from on_cluster(waiting, out, scheduler, device)
    elif waiting:
        yield from _on_cores(waiting, out, jobs or joblib.cpu_count(), device)


def fetch_models(points: list[Point], out: Path, watch: Watcher) -> None:
    """Download pretrained models once and with progress, before any worker needs them."""
    new = (point.settings for point in points if not (out / point.name / files.RECORD).exists())
    for name in dict.fromkeys(s.pretrained for s in new if isinstance(s, PretrainedSettings)):
        fetch(name, partial(watch.progress, DOWNLOADING))


def _on_cores(points: list[Point], out: Path, jobs: int, device: str) -> Iterator[Result]:
    left = {point.name: point for point in points}
    parallel = _pool(jobs)
    try:
        for result in parallel(joblib.delayed(_train_here)(point, out, device) for point in points):
            del left[result.name]
            yield result
    except BrokenProcessPool:
        # A killed process takes its pool along. In pools of their own, only its run can fail.
        for point in left.values():
            try:
                yield from _pool(2)([joblib.delayed(_train_here)(point, out, device)])
            except BrokenProcessPool:
                yield Result(point.name, "failed", "Its process was killed, perhaps for memory.")


def _pool(jobs: int) -> joblib.Parallel:
    following = {"initializer": _end_with, "initargs": (os.getpid(),)}
    return joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1, **following)


def _end_with(parent: int) -> None:
    """A sweep that is killed cannot stop its workers, so each watches for that itself."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _train_here(point: Point, out: Path, device: str) -> Result:
    try:
        data = DataFiles.of(**point.data)
        train(
            point.settings,
            out / point.name,
            data,
            True,
            device=device,
            preset=point.preset,
            guided=point.guided,
        )
    except Exception as error:
        return failure(point, error)
    return Result(point.name, "trained")
