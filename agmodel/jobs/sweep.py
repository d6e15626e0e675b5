"""Training all runs of a grid, on this machine's cores or on a Dask cluster."""

import tempfile
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import joblib

from agmodel.data.corpus import DataFiles
from agmodel.data.files import read_bytes
from agmodel.errors import InputError
from agmodel.jobs.grid import Point
from agmodel.runs import disk
from agmodel.runs import folder as files
from agmodel.training.pipeline import check_same, train


class Result(NamedTuple):
    name: str
    status: Literal["trained", "skipped", "failed"]
    error: str = ""


def sweep(
    points: list[Point], out: Path, jobs: int | None, scheduler: str | None, device: str
) -> Iterator[Result]:
    """A result for every point, as each ends. A failure stops no other run."""
    waiting = []
    for point in points:
        try:
            if _is_finished(point, out):
                yield Result(point.name, "skipped")
            else:
                waiting.append(point)
        except InputError as error:
            yield _failure(point, error)
    if waiting and scheduler:
        yield from _on_cluster(waiting, out, scheduler, device)
    elif waiting:
        yield from _on_cores(waiting, out, jobs or joblib.cpu_count(), device)


def _is_finished(point: Point, out: Path) -> bool:
    if not (out / point.name / files.RECORD).exists():
        return False
    record = files.read_record(out / point.name)
    check_same(record, point.settings, DataFiles.of(**point.data), out / point.name)
    return record.finished


def _failure(point: Point, error: BaseException) -> Result:
    message = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return Result(point.name, "failed", message)


def _on_cores(points: list[Point], out: Path, jobs: int, device: str) -> Iterator[Result]:
    left = {point.name: point for point in points}
    parallel = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)
    try:
        for result in parallel(joblib.delayed(_train_here)(point, out, device) for point in points):
            del left[result.name]
            yield result
    except BrokenProcessPool:
        # A killed process takes its pool along. In pools of their own, only its run can fail.
        for point in left.values():
            try:
                yield from joblib.Parallel(2)([joblib.delayed(_train_here)(point, out, device)])
            except BrokenProcessPool:
                yield Result(point.name, "failed", "Its process was killed, perhaps for memory.")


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
        return _failure(point, error)
    return Result(point.name, "trained")


def _on_cluster(points: list[Point], out: Path, scheduler: str, device: str) -> Iterator[Result]:
    try:
        from distributed import Client, as_completed

        client = Client(scheduler, timeout=10)
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        futures = {}
        for point in points:
            try:
                data = DataFiles.of(**point.data)
                sent = {path: read_bytes(path) for path in data.paths.values()} if data else {}
                futures[client.submit(_train_away, point, data, sent, device, pure=False)] = point
            except (InputError, OSError) as error:
                yield _failure(point, error)
        for future in as_completed(list(futures)):
            point = futures.pop(future)
            try:
                contents = future.result()
                # The record goes last, so that a folder is never finished before it is whole.
                for name in sorted(contents, key=files.RECORD.__eq__):
                    disk.write(out / point.name / name, contents[name])
                (out / point.name / files.RESUME).unlink(missing_ok=True)
                yield Result(point.name, "trained")
            except Exception as error:
                yield _failure(point, error)


def _train_away(
    point: Point, data: DataFiles | None, sent: dict[Path, bytes], device: str
) -> dict[str, bytes]:
    """Train on a worker and return the run's files, so that no shared disk is needed."""
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        if data:
            here = {split: Path(scratch, "data", split, path.name) for split, path in data.splits}
            for split, path in data.splits:
                disk.write(here[split], sent[path])
            data = replace(data, splits=tuple(here.items()))
        train(point.settings, run, data, device=device, preset=point.preset, guided=point.guided)
        made = (path for path in run.rglob("[!.]*") if path.is_file())
        return {path.relative_to(run).as_posix(): path.read_bytes() for path in made}
