"""Training on a Dask cluster. Data goes out and runs come back, so no shared disk is needed."""

import shutil
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agmodel import plugins, writer
from agmodel.data.file_names import files_of
from agmodel.data.reader.text import read_bytes
from agmodel.errors import InputError
from agmodel.jobs.cores import Result, failure
from agmodel.runs import folder as files
from agmodel.runs.lock import locked
from agmodel.training.plan import Plan

if TYPE_CHECKING:
    from distributed import Client, Future

POLL_SECONDS = 0.5


def on_cluster(plans: list[Plan], scheduler: str, device: str) -> Iterator[Result]:
    """Train the plans on a Dask cluster, and yield each result as it comes."""
    with _connect(scheduler) as client:
        needed = list(plugins.for_workers(plan.settings for plan in plans).values())
        _send_plugins(client, needed)
        futures = {}
        for plan in plans:
            try:
                files.check_usable(plan.folder)
                away = replace(plan, data=plan.files)
                sent = _data_to_send(away)
                submitted = client.submit(_train_on_worker, away, sent, needed, device, pure=False)
                futures[submitted] = plan
            except (InputError, OSError) as error:
                yield failure(plan, error)
        for future in _as_they_end(client, list(futures)):
            plan = futures.pop(future)
            try:
                yield bring_home(plan, future.result())
            except Exception as error:
                yield failure(plan, error)
            future.release()  # or the workers would keep every run's files to the end


def _data_to_send(plan: Plan) -> dict[Path, bytes]:
    """Return the content of each of a plan's data files, by the path SPLIT/NAME."""
    paths = plan.files.paths if plan.files else {}
    sent = {}
    for split, path in paths.items():
        for file in files_of(path, plan.settings):
            sent[Path(split, file.name)] = read_bytes(file)
    return sent


def bring_home(plan: Plan, contents: dict[str, bytes]) -> Result:
    """Put a run's files in its folder, all or none, unless it was finished here meanwhile."""
    folder = plan.folder
    with locked(folder):
        files.finish_replacing(folder)
        if plan.is_finished():
            return Result(folder, "skipped")
        shutil.rmtree(folder / files.NEXT, ignore_errors=True)
        for name, content in contents.items():
            writer.write(folder / files.NEXT / name, content)
        files.promote_next(folder)
    return Result(folder, "trained")


def _connect(scheduler: str) -> "Client":
    try:
        from distributed import Client

        return Client(scheduler, timeout=10)
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None


def _send_plugins(client: "Client", modules: list[str]) -> None:
    """Send the plugins that are single files. A package has to be installed on every machine."""
    for name in dict.fromkeys(modules):
        module = sys.modules[name]
        try:
            if not module.__package__:
                client.upload_file(module.__file__)
        except Exception as error:
            raise InputError(
                f"The cluster cannot load the plugin {module.__name__}: {error}"
            ) from None


def _as_they_end(client: "Client", futures: "list[Future[Any]]") -> "Iterator[Future[Any]]":
    """Yield each future when it ends. Warn while there are no workers, who may yet come."""
    from distributed import as_completed

    ending = as_completed(futures)
    had_workers = True
    while not ending.is_empty():
        if ending.has_ready():
            yield next(ending)
            continue
        has_workers = bool(client.nthreads())
        if had_workers and not has_workers:
            warnings.warn(
                f"The scheduler has no workers. Runs waiting: {ending.count():,}. Start some with: "
                f"dask worker {client.scheduler.address} --nworkers=-1 --nthreads 1",
                stacklevel=1,
            )
        had_workers = has_workers
        time.sleep(POLL_SECONDS)


def _train_on_worker(
    plan: Plan, sent: dict[Path, bytes], needed: list[str], device: str
) -> dict[str, bytes]:
    """Train on a worker and return the run's files."""
    from agmodel.training.pipeline import train

    plugins.load(needed)
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        data = plan.files
        if data:
            here = {split: Path(scratch, "data", split, path.name) for split, path in data.splits}
            for name, content in sent.items():
                writer.write(Path(scratch, "data", name), content)
            data = replace(data, splits=tuple(here.items()))
        train(replace(plan, folder=run, data=data), device=device)
        made = (path for path in run.rglob("[!.]*") if path.is_file())
        return {path.relative_to(run).as_posix(): path.read_bytes() for path in made}
