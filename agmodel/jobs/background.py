"""Training in the background. A job is a folder, so it outlives the page and the server.

Its process holds a lock for as long as it lives, which tells a running job from a killed one
without process ids, on every platform. A page may act on what it saw long ago, so each action
looks again, one at a time, and does nothing if it no longer applies.
"""

import contextlib
import json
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
from pydantic import BaseModel

import agmodel
from agmodel import paths, writer
from agmodel.data.uploads import Upload
from agmodel.errors import InputError
from agmodel.messages import Message
from agmodel.runs import manage, migration
from agmodel.runs.lock import remove_if_unused
from agmodel.runs.manage import check_writable
from agmodel.training.plan import Plan

SPEC = "order.json"
STATUS = "status.json"
CANCEL = "cancel"
ALIVE = "alive.lock"
LOG = "log.txt"
START_UP = 60  # seconds that a new process may need to take its lock


class JobSpec(BaseModel):
    """What a job is to train."""

    plans: list[Plan]  # each folder is a name among the user's runs
    data: str | None = None  # a folder within the job's
    upload: str = ""  # the digest of the data


class Status(BaseModel):
    """How far a job has come, as its process last reported."""

    state: Literal["starting", "queued", "running", "finished", "cancelled", "failed"]
    done: float = 0.0
    seconds_left: float | None = None
    stage: str = ""
    error: Message = Message()

    @property
    def active(self) -> bool:
        return self.state in ("starting", "queued", "running")


@dataclass(frozen=True)
class Job:
    """Some runs that one background process trains, and the folder that keeps track of it."""

    folder: Path
    spec: JobSpec

    @classmethod
    def open(cls, folder: Path) -> "Job":
        fields = json.loads((folder / SPEC).read_bytes())
        return cls(folder, JobSpec.model_validate(migration.job_fields(fields)))

    @property
    def plans(self) -> list[Plan]:
        """The job's plans, with the full paths of their folders and data."""
        runs_folder = self.folder.parent.parent
        data = {"data": self.folder / self.spec.data if self.spec.data else None}
        return [replace(plan.under(runs_folder), data=data) for plan in self.spec.plans]

    @property
    def run_folders(self) -> list[Path]:
        return [plan.folder for plan in self.plans]

    @property
    def is_cancelled(self) -> bool:
        return (self.folder / CANCEL).exists()

    @property
    def is_listed(self) -> bool:
        return (self.folder / SPEC).exists()

    def status(self) -> Status:
        """Return the job's last report or, if its process has ended without one, why it did."""
        alive = self._alive()  # first, so that a job that ends just now is not taken for killed
        status = Status.model_validate_json((self.folder / STATUS).read_bytes())
        age = time.time() - (self.folder / STATUS).stat().st_mtime
        is_starting = status.state == "starting" and age < START_UP
        if not status.active or alive or is_starting:
            return status
        if self.is_cancelled:
            return Status(state="cancelled", done=status.done)
        last_words = (self.folder / LOG).read_text(errors="replace").strip().splitlines()[-1:]
        error = Message(" ".join(["Its process ended before it was done.", *last_words]))
        return Status(state="failed", done=status.done, error=error)

    def report(self, status: Status) -> None:
        """Store the job's status, for the pages to read."""
        writer.write(self.folder / STATUS, status.model_dump_json())

    def start(self) -> None:
        """Go on from the runs' last saves, unless the job is active or was dismissed."""
        with _in_turn():
            if self._is_idle():
                self.launch()

    def launch(self) -> None:
        """Start the job's process."""
        (self.folder / CANCEL).unlink(missing_ok=True)
        self.report(Status(state="starting"))
        # A clone need not be installed, so the process is told where the package is.
        path = [str(Path(agmodel.__file__).parent.parent)]
        if inherited := os.getenv("PYTHONPATH"):
            path.append(inherited)
        with (self.folder / LOG).open("wb") as log:
            subprocess.Popen(
                [sys.executable, "-m", "agmodel.jobs.worker", str(self.folder)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(path)},
                **_detached(),
            )

    def cancel(self) -> None:
        """Ask the job's process to end. Its runs can be resumed."""
        with _in_turn():
            if self.is_listed:
                (self.folder / CANCEL).touch()

    def dismiss(self) -> None:
        """Forget the job, unless it is active. Its runs stay, but for those that never began."""
        with _in_turn():
            if self._is_idle():
                self.forget()

    def forget(self) -> None:
        """Remove the job's folder, and those of its runs that never began."""
        shutil.rmtree(self.folder, ignore_errors=True)
        for folder in self.run_folders:
            remove_if_unused(folder)

    def save(self) -> None:
        writer.write(self.folder / SPEC, self.spec.model_dump_json())

    def follow_run(self, old: Path, new: Path) -> None:
        """Note that one of the job's runs has moved to another folder."""
        plans = self.spec.plans
        moved = [replace(plan, folder=new) if plan.folder == old else plan for plan in plans]
        self._store_plans(moved)

    def drop_runs(self, folders: Sequence[Path]) -> None:
        """Take the runs in these folders out of the job."""
        self._store_plans([plan for plan in self.spec.plans if plan.folder not in folders])

    def _store_plans(self, plans: list[Plan]) -> None:
        """Store the job with these plans, or forget it if there are none."""
        changed = replace(self, spec=self.spec.model_copy(update={"plans": plans}))
        if plans:
            changed.save()
        else:
            changed.forget()

    def _is_idle(self) -> bool:
        return self.is_listed and not self.status().active

    def _alive(self) -> bool:
        """Say whether the job's process still holds its lock."""
        try:
            with FileLock(self.folder / ALIVE, timeout=0):
                return False
        except Timeout:
            return True


def submit(plans: Sequence[Plan], upload: Upload | None = None) -> Job | None:
    """Start one job for the plans that are not under way, and return it if there are any."""
    digest = upload.digest if upload else ""
    with _in_turn():
        on_this_data = [(job, status) for job, status in list_jobs() if job.spec.upload == digest]
        active = [job for job, status in on_this_data if status.active]
        under_way = [plan.settings for job in active for plan in job.spec.plans]
        wanted = [plan for plan in plans if plan.settings not in under_way]
        if not wanted:
            return None

        folder = _root() / str(time.time_ns())
        data = upload.write(folder / "data").relative_to(folder).as_posix() if upload else None
        stopped = [job for job, status in on_this_data if status.state in ("cancelled", "failed")]
        placed = [_with_folder(plan, stopped) for plan in wanted]
        job = Job(folder, JobSpec(plans=placed, data=data, upload=digest))
        job.report(Status(state="starting"))
        job.save()
        for other in stopped:
            other.drop_runs([plan.folder for plan in placed])
        job.launch()
    return job


def _with_folder(plan: Plan, stopped: list[Job]) -> Plan:
    """Return the plan with a free folder, or that of a stopped job's run that it would repeat."""
    for job in stopped:
        for begun in job.spec.plans:
            if begun.settings == plan.settings:
                return replace(plan, folder=begun.folder)
    return replace(plan, folder=Path(manage.new_folder(plan.folder.name).name))


def rename_run(folder: Path, run_id: str, name: str) -> Path:
    """Rename a run, in its jobs too, so that a cancelled one still resumes it."""
    with _in_turn():
        jobs = _idle_jobs_of(folder)
        renamed = manage.rename(folder, name, run_id)
        for job in jobs:
            job.follow_run(Path(folder.name), Path(name))
    return renamed


def delete_run(folder: Path, run_id: str) -> None:
    """Delete a run, and drop it from its jobs. A run that is gone already is no error."""
    with _in_turn():
        if folder.exists():
            jobs = _idle_jobs_of(folder)
            manage.delete(folder, run_id)
            for job in jobs:
                job.drop_runs([Path(folder.name)])


def list_jobs() -> list[tuple[Job, Status]]:
    """Return the jobs, oldest first. One that is being made or dismissed just now is left out."""
    found = []
    for path in sorted(_root().glob(f"*/{SPEC}")):
        with contextlib.suppress(OSError, ValueError):
            job = Job.open(path.parent)
            found.append((job, job.status()))
    return found


def _root() -> Path:
    return paths.user_runs().absolute() / ".jobs"


def _idle_jobs_of(folder: Path) -> list[Job]:
    """Return the jobs that have this run, or refuse if one is active."""
    # The run's lock cannot tell, since a job that waits for a core does not hold it yet.
    found = [(job, status) for job, status in list_jobs() if folder.absolute() in job.run_folders]
    if any(status.active for _, status in found):
        raise InputError(f"{folder.name} is being trained. Cancel it first.")
    return [job for job, _ in found]


@contextlib.contextmanager
def _in_turn() -> Iterator[None]:
    """Hold the lock under which jobs are changed, one action at a time."""
    check_writable()
    with FileLock(_root() / "turn.lock"):
        yield


def _detached() -> dict[str, Any]:
    """Return the options that keep a process alive when the server's terminal is closed."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}
