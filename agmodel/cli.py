"""The commands: parsing and printing only."""

import io
import json as jsonlib
import re
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import tyro
from pydantic import create_model
from pydantic.fields import FieldInfo
from rich.console import Console
from rich.table import Table
from tyro.conf import Positional, arg

import agmodel
from agmodel.config import MODELS, Reading, Settings, presets
from agmodel.config.settings import all_settings
from agmodel.data.files import as_tsv, read_file
from agmodel.errors import InputError
from agmodel.runs import disk
from agmodel.serving import serve
from agmodel.tasks import make_task

if TYPE_CHECKING:
    import pandas as pd

Device = Literal["auto", "cpu", "cuda", "mps"]
RunName = Annotated[Positional[str], arg(metavar="RUN", help="A run folder, or a preset's name.")]
Json = Annotated[bool, arg(help="Print JSON, and nothing else.")]
Beam = Annotated[int, arg(help="How many outputs to keep while searching; 1 is greedy.")]
Oracle = Annotated[bool, arg(help="Replace attention by the guidance.")]


def _as_flags(fields: dict[str, FieldInfo]) -> Any:
    """Each field as a flag that is None unless given, so that the rest come from the preset."""
    flags: dict[str, Any] = {}
    for name, field in fields.items():
        models = [key for key, kind in MODELS.items() if name in kind.settings.model_fields]
        only = f"({', '.join(models)})" if len(models) < len(MODELS) else ""
        kind: Any = Literal[tuple(MODELS)] if name == "model" else field.annotation
        flags[name] = (
            Annotated[kind | None, arg(help=field.description, help_behavior_hint=only)],
            None,
        )
    return create_model("Flags", **flags)


Changes, ReadingFlags = _as_flags(all_settings()), _as_flags(Reading.model_fields)

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def dashboard(port: int = 8501, read_only: bool = False, address: str = "127.0.0.1") -> None:
    """Open the dashboard.

    Args:
        port: The port to serve on.
        read_only: Remove upload, training and deletion, for a shared screen.
        address: The address to listen on. To serve a room, give this machine's own.
    """
    serve(port, read_only, address)


def train(
    preset: Annotated[Positional[str], arg(metavar="PRESET|CONFIG.toml")],
    settings: Annotated[Changes, arg(prefix_name=False, name="")],  # type: ignore[valid-type]
    data: Path | None = None,
    out: Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    device: Device = "auto",
    train_file: Path | None = None,
    validation_file: Path | None = None,
    test_file: tuple[Path, ...] = (),
) -> None:
    """Train a model.

    Args:
        preset: A preset such as lookup-guided, or a TOML file of settings.
        settings: Changes to the preset's settings.
        data: A folder with train.tsv, perhaps validation.tsv, and any test files.
        out: The run folder. By default a new one under ./runs or AGMODEL_RUNS.
        resume: Go on from the folder's last save.
        overwrite: Replace the run that the folder holds.
        device: Where to train. auto is the CPU, or CUDA for a large model.
        train_file: In place of --data, the training file under any name.
        validation_file: The file that chooses the checkpoint.
        test_file: One or more files to score at the end.
    """
    run = agmodel.train(
        preset,
        data=data,
        out=out,
        resume=resume,
        overwrite=overwrite,
        device=device,
        train_file=train_file,
        validation_file=validation_file,
        test_file=test_file,
        **Changes.model_dump(settings, exclude_none=True),
    )
    _print_scores(run.unsteered(run.scores).drop(columns="oracle"))
    console.print(f"Saved in {run.path}, with the checkpoint of step {run.record.best_step}.")


def evaluate(
    run: RunName,
    files: Annotated[Positional[tuple[Path, ...]], arg(metavar="[FILE ...]")] = (),
    oracle: Oracle = False,
    json: Json = False,
    device: Device = "auto",
    beam: Beam = 1,
) -> None:
    """Score a run on data files, or on its own splits."""
    scores = agmodel.load(run, device).evaluate(*files, oracle=oracle, beam=beam)
    if json:
        print(scores.to_json(orient="records", double_precision=15))
    else:
        _print_scores(scores)


def predict(
    run: RunName,
    text: Annotated[Positional[str], arg(metavar="INPUT", help='In quotes: "000 t1 t2".')],
    oracle: Oracle = False,
    json: Json = False,
    device: Device = "auto",
    features: Annotated[str, arg(help='For a run with features, such as "N;DAT;PL".')] = "",
    beam: Beam = 1,
) -> None:
    """Decode one input. One that looks like a flag goes last, after --."""
    loaded = agmodel.load(run, device)
    trace = loaded.predict(text, oracle, features=features, beam=beam)
    if json:
        fields = "source output attention ending capped answer correct text notes".split()  # noqa: SIM905
        print(jsonlib.dumps({name: getattr(trace, name) for name in fields}))
        return
    console.print(trace.text)
    for note in trace.notes:
        console.print(note)
    if trace.capped:
        console.print("The model did not stop, and was cut off.")
    if trace.correct is False:
        console.print(f"The right answer is: {loaded.task.tokenizer.join(trace.answer or ())}")
    table = Table("step", "wrote", "looked at", "weight", box=None)
    for step, token in enumerate(trace.steps):
        position = trace.looked_at(step)
        looked = f"{position}: {trace.source[position]}"
        table.add_row(str(step), token, looked, f"{trace.attention[step][position]:.2f}")
    console.print(table)


def check(
    file: Annotated[Positional[Path], arg(metavar="FILE")],
    json: Json = False,
    *,
    reading: Annotated[ReadingFlags, arg(prefix_name=False, name="")] = ReadingFlags(),  # type: ignore[valid-type]  # noqa: B008
) -> None:
    """Read a data file and say what is in it."""
    chosen = Settings().changed(**ReadingFlags.model_dump(reading, exclude_none=True))
    summary = read_file(file, chosen).summary()
    if json:
        print(jsonlib.dumps(summary))
        return
    for note in summary.pop("notes"):
        console.print(note)
    for name, value in summary.items():
        if isinstance(value, list):
            value = f"{len(value):,} tokens: {' '.join(value[:20])}{' …' * (len(value) > 20)}"
        console.print(f"{name.replace('_', ' ')}: {value}")


def data(
    task: Annotated[Positional[str], arg(metavar="TASK")],
    out: Path,
    seed: int = 1,
    overwrite: bool = False,
) -> None:
    """Write a task's splits as tab-separated files.

    Args:
        task: lookup, lookup-reversed, lookup-noisy, rewriting, scan-jump or scan-length.
        out: The folder to write to.
        seed: Which sample of the data.
        overwrite: Replace files that are there and differ.
    """
    settings = presets().get(f"{task}-guided", Settings()).changed(task=task, data_seed=seed)
    made = make_task(settings)
    contents = {out / f"{name}.tsv": as_tsv(made.split(name)).encode() for name in made.split_names}
    for path, content in contents.items():
        if path.exists() and not overwrite and path.read_bytes() != content:
            raise InputError(f"{path} holds other data. Choose another --out, or add --overwrite.")
    for path, content in contents.items():
        disk.write(path, content)
        console.print(f"{path}: {len(content.splitlines()):,} rows")


def sweep(
    spec: Annotated[Positional[Path], arg(metavar="SPEC.toml")],
    out: Path,
    jobs: int | None = None,
    scheduler: str | None = None,
    device: Device = "auto",
) -> None:
    """Train a grid of settings, data samples and seeds. Started again, it skips finished runs.

    Args:
        spec: The sweep file.
        out: The folder for the runs.
        jobs: How many runs at once; by default one for each core.
        scheduler: The address of a Dask scheduler to train on.
        device: Where to train.
    """
    from agmodel.jobs.grid import read_grid
    from agmodel.jobs.sweep import sweep as run_sweep
    from agmodel.training.progress import new_progress

    if jobs is not None and jobs < 1:
        raise InputError("--jobs must be 1 or more.")
    points, statuses = read_grid(spec), []
    with new_progress() as progress:
        results = run_sweep(points, out, jobs, scheduler, device)
        for name, status, error in progress.track(results, len(points), description="Runs"):
            progress.console.print(f"{status}: {name} {error}".strip())
            statuses.append(status)
    summary = ", ".join(f"{statuses.count(s)} {s}" for s in ("trained", "skipped", "failed"))
    if "failed" in statuses:
        raise InputError(f"{summary}.")
    console.print(f"{summary}.")


def _print_scores(scores: "pd.DataFrame") -> None:
    table = Table(box=None, pad_edge=False, collapse_padding=True)
    for column in scores.columns:
        title = column.removesuffix("_accuracy").replace("_", "\n")
        table.add_column(title, justify="left" if column == "name" else "right", overflow="fold")
    for row in scores.itertuples(index=False):
        cells = (
            f"{cell:.3f}".replace("nan", "-") if isinstance(cell, float) else cell for cell in row
        )
        table.add_row(*map(str, cells))
    console.print(table)


def _with_text_as_text(arguments: list[str]) -> list[str]:
    """An input such as "-ing a" would be taken for a flag. A space before it changes no token."""
    if arguments[:1] != ["predict"]:
        return arguments
    return [f" {word}" if re.match(r"-(?!h$|-)|--[^=]*\s", word) else word for word in arguments]


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may not have every token's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    commands = (dashboard, train, evaluate, predict, check, data, sweep)
    warnings.formatwarning = lambda message, *_, **__: f"agmodel: warning: {message}\n"
    try:
        tyro.extras.subcommand_cli_from_dict(
            {command.__name__: command for command in commands},
            prog="agmodel",
            description="Attentive guidance for sequence-to-sequence models.",
            args=_with_text_as_text(sys.argv[1:] if arguments is None else arguments),
            config=(tyro.conf.DisallowNone,),
        )
    except (InputError, OSError) as error:
        sys.exit(f"agmodel: {error}")
    except KeyboardInterrupt:
        print(
            "Stopped. Training goes on with --resume, a sweep when started again.", file=sys.stderr
        )
        sys.exit(130)
