"""The commands that train."""

from pathlib import Path
from shlex import quote
from typing import Annotated

from tyro.conf import Positional, arg

import agmodel
from agmodel.cli.flags import Changes, Device, overrides_of
from agmodel.cli.printing import console, print_scores
from agmodel.errors import InputError


def train(
    preset: Annotated[Positional[str], arg(metavar="PRESET|CONFIG.toml")],
    settings: Annotated[Changes, arg(prefix_name=False, name="")],
    data: Path | None = None,
    out: Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    device: Device = "auto",
    train_file: Path | None = None,
    validation_file: Path | None = None,
    test_file: tuple[Path, ...] = (),
) -> None:
    """Train a preset, such as lookup-guided or, on your own data, custom-transducer.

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
        **overrides_of(settings),
    )
    print_scores(run.unsteered(run.scores).drop(columns="oracle"))
    console.print(f"Saved in {run.path}, with the checkpoint of step {run.record.best_step}.")


def import_(
    model: Annotated[Positional[str], arg(metavar="NAME|FOLDER")],
    out: Path | None = None,
    source_language: str = "",
    target_language: str = "",
    chat_template: bool = True,
) -> None:
    """Make a run of a pretrained model such as T5 or GPT-2. It holds no copy of the model.

    Args:
        model: Its name on the Hugging Face Hub, such as google-t5/t5-small, or its folder.
        out: The run folder. By default a new one under ./runs or AGMODEL_RUNS.
        source_language: For a multilingual model, its code for what it reads, such as eng_Latn.
        target_language: For a multilingual model, its code for what it writes.
        chat_template: Put a language model's prompt in its chat template, if it has one.
    """
    run = agmodel.import_model(
        model,
        out=out,
        source_language=source_language,
        target_language=target_language,
        chat_template=chat_template,
    )
    trace = run.snapshots[0].trace
    tokenizer = run.record.data.tokenizer
    text, _ = tokenizer.typed(trace.input)
    console.print(f"{text}\n{tokenizer.join(trace.output)}")
    console.print(f"Saved in {run.path}. Decode with: agmodel predict {quote(str(run.path))} TEXT")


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
    from agmodel.jobs.runner import train_each
    from agmodel.training.progress import progress_bars

    plans = [plan.under(out) for plan in read_grid(spec)]
    counts = {"trained": 0, "skipped": 0, "failed": 0}
    with progress_bars("", shown=True) as watch:
        for folder, status, error in train_each(plans, jobs, scheduler, device, watch):
            name = folder.relative_to(out).as_posix()
            watch.note(f"{status}: {name} {error}".strip())
            counts[status] += 1
    summary = ", ".join(f"{count} {status}" for status, count in counts.items())
    if counts["failed"]:
        raise InputError(f"{summary}.")
    console.print(f"{summary}.")
