"""Training in the background. A job is a folder, so it outlives the page and the server.

Its process holds a lock for as long as it lives, which tells a running job from a killed one
without process ids, on every platform. A page may act on what it saw long ago, so each action
looks again, one at a time, and does nothing if it no longer applies.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, model_validator

import agmodel
from agmodel import paths, writer
from agmodel.data.uploads import Upload
from agmodel.errors import InputError
from agmodel.runs import manage
from agmodel.runs.lock import remove_if_unused
from agmodel.runs.manage import check_writable
from agmodel.training.plan import Plan

ORDER, STATUS, CANCEL, ALIVE, LOG = "order.json", "status.json", "cancel", "alive.lock", "log.txt"
START_UP = 60  # seconds that a new process may need to take its lock


class Order(BaseModel):
    plans: list[Plan]  # each folder is a name among the user's runs
    data: str | None = None  # a folder within the job's
    upload: str = ""  # the digest of the data

    @model_validator(mode="before")
    @classmethod
    def _of_one_run(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """As release 0.1 wrote it."""
        plan = {"folder": fields.get("run"), "settings": fields.get("settings")}
        return {"plans": [plan]} | fields


class Status(BaseModel):
    state: Literal["starting", "queued", "running", "finished", "cancelled", "failed"]
    done: float = 0.0
    seconds_left: float | None = None
    stage: str = ""
    error: str = ""

    @property
    def active(self) -> bool:
        return self.state in ("starting", "queued", "running")


@dataclass(frozen=True)
class Job:
    folder: Path
    order: Order

    @classmethod
    def open(cls, folder: Path) -> "Job":
        return cls(folder, Order.model_validate_json((folder / ORDER).read_bytes()))

    @property
    def plans(self) -> list[Plan]:
        data = {"data": self.order.data and self.folder / self.order.data}
        return [replace(p.under(self.folder.parent.parent), data=data) for p in self.order.plans]

    @property
    def run_folders(self) -> list[Path]:
        return [plan.folder for plan in self.plans]

    @property
    def is_cancelled(self) -> bool:
        return (self.folder / CANCEL).exists()

    @property
    def is_listed(self) -> bool:
        return (self.folder / ORDER).exists()

    def status(self) -> Status:
        alive = self._alive()  # first, so that a job that ends just now is not taken for killed
        status = Status.model_validate_json((self.folder / STATUS).read_bytes())
        age = time.time() - (self.folder / STATUS).stat().st_mtime
        if not status.active or alive or (status.state == "starting" and age < START_UP):
            return status
        if self.is_cancelled:
            return Status(state="cancelled", done=status.done)
        last_words = (self.folder / LOG).read_text(errors="replace").strip().splitlines()[-1:]
        error = " ".join(["Its process ended before it was done.", *last_words])
        return Status(state="failed", done=status.done, error=error)

    def report(self, status: Status) -> None:
        writer.write(self.folder / STATUS, status.model_dump_json())

    def start(self) -> None:
        """Go on from the runs' last saves, unless the job is active or was dismissed."""
        with _in_turn():
            if self._is_idle():
                self.launch()

    def launch(self) -> None:
        (self.folder / CANCEL).unlink(missing_ok=True)
        self.report(Status(state="starting"))
        # A clone need not be installed, so the process is told where the package is.
        path = [str(Path(agmodel.__file__).parent.parent), *filter(None, [os.getenv("PYTHONPATH")])]
        with (self.folder / LOG).open("wb") as log:
            subprocess.Popen(
                [sys.executable, "-m", "agmodel.jobs.worker", str(self.folder)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(path)},
                **_apart(),
            )

    def cancel(self) -> None:
        with _in_turn():
            if self.is_listed:
                (self.folder / CANCEL).touch()

    def dismiss(self) -> None:
        """Forget the job, unless it is active. Its runs stay, but for those that never began."""
        with _in_turn():
            if self._is_idle():
                self.forget()

    def forget(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        for folder in self.run_folders:
            remove_if_unused(folder)

    def _is_idle(self) -> bool:
        return self.is_listed and not self.status().active

    def _alive(self) -> bool:
        try:
            with FileLock(self.folder / ALIVE, timeout=0):
                return False
        except Timeout:
            return True


def submit(plans: Sequence[Plan], upload: Upload | None = None) -> Job | None:
    """Start one job for the plans that are not under way. Each run gets a free name."""
    digest = upload.digest if upload else ""
    with _in_turn():
        orders = [job.order for job, status in list_jobs() if status.active]
        busy = [plan.settings for order in orders if order.upload == digest for plan in order.plans]
        if not (new := [plan for plan in plans if plan.settings not in busy]):
            return None
        folder = _root() / str(time.time_ns())
        data = upload.write(folder / "data").relative_to(folder).as_posix() if upload else None
        new = [replace(p, folder=Path(manage.new_folder(p.folder.name).name)) for p in new]
        job = Job(folder, Order(plans=new, data=data, upload=digest))
        job.report(Status(state="starting"))
        writer.write(folder / ORDER, job.order.model_dump_json())
        job.launch()
    return job


def rename_run(folder: Path, run_id: str, name: str) -> Path:
    with _in_turn():
        jobs, renamed = _idle_jobs_of(folder), manage.rename(folder, name, run_id)
        _follow(jobs, folder.name, name)
    return renamed


def delete_run(folder: Path, run_id: str) -> None:
    """A run that is gone already is no error."""
    with _in_turn():
        if folder.exists():
            jobs = _idle_jobs_of(folder)
            manage.delete(folder, run_id)
            _follow(jobs, folder.name, "")


def _follow(jobs: list[Job], old: str, new: str) -> None:
    """A run's jobs take its new name or drop it, so that a cancelled one resumes what is left."""
    for job in jobs:
        plans = [
            replace(p, folder=Path(new)) if p.folder.name == old else p for p in job.order.plans
        ]
        order = job.order.model_copy(update={"plans": [plan for plan in plans if plan.folder.name]})
        writer.write(job.folder / ORDER, order.model_dump_json())
        if not order.plans:
            job.forget()


def list_jobs() -> list[tuple[Job, Status]]:
    """Oldest first. A job that is being made or dismissed just now is left out."""
    found = []
    for path in sorted(_root().glob(f"*/{ORDER}")):
        with contextlib.suppress(OSError, ValueError):
            job = Job.open(path.parent)
            found.append((job, job.status()))
    return found


def _root() -> Path:
    return paths.user_runs().absolute() / ".jobs"


def _idle_jobs_of(folder: Path) -> list[Job]:
    """The run's lock cannot tell, since a job that waits for a core does not hold it yet."""
    found = [(job, status) for job, status in list_jobs() if folder.absolute() in job.run_folders]
    if any(status.active for _, status in found):
        raise InputError(f"{folder.name} is being trained. Cancel it first.")
    return [job for job, _ in found]


@contextlib.contextmanager
def _in_turn() -> Iterator[None]:
    check_writable()
    with FileLock(_root() / "turn.lock"):
        yield


def _apart() -> dict[str, Any]:
    """What keeps a process alive when the server's terminal is interrupted or closed."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}
