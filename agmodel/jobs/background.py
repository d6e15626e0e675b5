"""Training in the background. A job is a folder, so it outlives the page and the server.

Its process holds a lock for as long as it lives, which tells a running job from a killed one
without process ids, on every platform.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel

import agmodel
from agmodel import places
from agmodel.config import Settings
from agmodel.config.settings import StoredSettings
from agmodel.data.uploads import Upload
from agmodel.runs import disk
from agmodel.runs.catalog import default_folder
from agmodel.runs.manage import check_writable

ORDER, STATUS, CANCEL, ALIVE, LOG = "order.json", "status.json", "cancel", "alive.lock", "log.txt"
START_UP = 60  # seconds that a new process may need to take its lock


class Order(BaseModel):
    run: str  # the folder's name among the user's runs
    settings: StoredSettings
    data: str | None  # a folder within the job's
    batch: str  # shared by jobs that were started together


class Status(BaseModel):
    state: Literal["starting", "queued", "running", "finished", "cancelled", "failed"]
    done: float = 0.0
    seconds_left: float | None = None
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
    def run_folder(self) -> Path:
        return self.folder.parent.parent / self.order.run

    def status(self) -> Status:
        alive = self._alive()  # first, so that a job that ends just now is not taken for killed
        status = Status.model_validate_json((self.folder / STATUS).read_bytes())
        age = time.time() - (self.folder / STATUS).stat().st_mtime
        if not status.active or alive or (status.state == "starting" and age < START_UP):
            return status
        last_words = (self.folder / LOG).read_text(errors="replace").strip().splitlines()[-1:]
        error = " ".join(["Its process ended before it was done.", *last_words])
        return Status(state="failed", done=status.done, error=error)

    def report(self, status: Status) -> None:
        disk.write(self.folder / STATUS, status.model_dump_json())

    def start(self) -> None:
        """Start the job, or go on from its run's last save."""
        check_writable()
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
                start_new_session=True,
            )

    def cancel(self) -> None:
        check_writable()
        (self.folder / CANCEL).touch()

    def dismiss(self) -> None:
        """Forget the job. Its run stays, unless it never began."""
        check_writable()
        shutil.rmtree(self.folder, ignore_errors=True)
        with contextlib.suppress(OSError):
            self.run_folder.rmdir()

    def _alive(self) -> bool:
        try:
            with FileLock(self.folder / ALIVE, timeout=0):
                return False
        except Timeout:
            return True


def submit(runs: Sequence[tuple[str, Settings]], upload: Upload | None = None) -> list[Job]:
    """Start a job for each name and its settings."""
    check_writable()
    batch, jobs = str(time.time_ns()), []
    for index, (name, settings) in enumerate(runs):
        run_folder = default_folder(name)
        run_folder.mkdir(parents=True)  # takes the name
        folder = _root() / f"{batch}-{index}"
        data = upload.write(folder / "data").relative_to(folder).as_posix() if upload else None
        job = Job(folder, Order(run=run_folder.name, settings=settings, data=data, batch=batch))
        job.report(Status(state="starting"))
        disk.write(folder / ORDER, job.order.model_dump_json())
        job.start()
        jobs.append(job)
    return jobs


def list_jobs() -> list[tuple[Job, Status]]:
    """Oldest first. A job that is being made or dismissed just now is left out."""
    found = []
    for path in sorted(_root().glob(f"*/{ORDER}")):
        with contextlib.suppress(OSError, ValueError):
            job = Job.open(path.parent)
            found.append((job, job.status()))
    return found


def _root() -> Path:
    return places.user_runs().absolute() / ".jobs"
