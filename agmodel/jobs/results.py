"""How a run of a sweep ended."""

from pathlib import Path
from typing import Literal, NamedTuple

from agmodel.data.corpus import DataFiles
from agmodel.errors import InputError
from agmodel.jobs.grid import Point
from agmodel.runs import folder as files
from agmodel.training.pipeline import check_same


class Result(NamedTuple):
    name: str
    status: Literal["trained", "skipped", "failed"]
    error: str = ""


def is_finished(point: Point, out: Path) -> bool:
    if not (out / point.name / files.RECORD).exists():
        return False
    record = files.read_record(out / point.name)
    settings = point.settings
    if point.weights_if_median and record.finished:
        settings = settings.changed(weights=record.settings.weights)
    check_same(record, settings, DataFiles.of(**point.data), out / point.name)
    return record.finished


def failure(point: Point, error: BaseException) -> Result:
    message = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return Result(point.name, "failed", message)
