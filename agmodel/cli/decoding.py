"""The commands that use a trained run."""

import json as jsonlib
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.table import Table
from tyro.conf import Positional, arg

import agmodel
from agmodel import writer
from agmodel.charts.export import map_format
from agmodel.cli.flags import (
    AS_TRAINED,
    NOT_A_FLAG,
    Beam,
    DecodingDevice,
    FileArguments,
    Json,
    Oracle,
    Overwrite,
    RunName,
    overrides_of,
)
from agmodel.cli.outputs import STDOUT, check_outputs, deliver, with_parallel_files
from agmodel.cli.printing import console, print_scores
from agmodel.cli.whole_file import Search, predict_file
from agmodel.errors import InputError

if TYPE_CHECKING:
    from agmodel.runs.run import Run
    from agmodel.trace import Trace

IN_JSON = (
    "source",
    "output",
    "attention",
    "ending",
    "capped",
    "answer",
    "correct",
    "text",
    "notes",
    "log_probability",
)


def evaluate(
    run: RunName,
    files: Annotated[
        Positional[tuple[Path, ...]],
        arg(metavar="[FILE ...]", help="Data files with targets.", help_behavior_hint=""),
    ] = (),
    oracle: Oracle = False,
    json: Json = False,
    device: DecodingDevice = "auto",
    beam: Beam = 1,
    *,
    reading: FileArguments = AS_TRAINED,
) -> None:
    """Score a run on data files, or on its own splits."""
    scores = agmodel.load(run, device).evaluate(
        *files, oracle=oracle, beam=beam, **overrides_of(reading)
    )
    if json:
        print(scores.to_json(orient="records", double_precision=15))
    else:
        print_scores(scores.dropna(axis="columns", how="all"))


def predict(
    run: RunName,
    more: Annotated[
        Positional[tuple[str, ...]],
        arg(
            metavar="[RUN ...] [INPUT]",
            help='More runs, to decode as one ensemble. Then the input, in quotes: "000 t1 t2".',
            help_behavior_hint="",
        ),
    ] = (),
    oracle: Oracle = False,
    json: Json = False,
    device: DecodingDevice = "auto",
    features: Annotated[str, arg(help='For a run with features, such as "N;DAT;PL".')] = "",
    beam: Beam = 1,
    n_best: Annotated[int | None, arg(help="List this many outputs, with their scores.")] = None,
    max_length: Annotated[int | None, arg(help="The most tokens to write.")] = None,
    target: Annotated[str | None, arg(help="An output to feed to the model, and score.")] = None,
    save: Annotated[Path | None, arg(help="Write the map: .html, .svg, .png or .pdf.")] = None,
    input: Annotated[Path | None, arg(help="A file of inputs, with or without targets.")] = None,
    out: Annotated[Path | None, arg(help="Where the file's rows go, with their outputs.")] = None,
    alignments: Annotated[Path | None, arg(help="Where its Pharaoh links go.")] = None,
    overwrite: Overwrite = False,
    *,
    reading: FileArguments = AS_TRAINED,
) -> None:
    """Decode one input, or a file of them. An input that looks like a flag goes last, after --."""
    from agmodel.runs.catalog import is_run
    from agmodel.runs.ensemble import ensemble

    names = [word.removeprefix(NOT_A_FLAG) for word in (run, *more)]
    if input:
        is_misused = any([features, save, target is not None, json and n_best is None])
    else:
        is_misused = any([not more, out, alignments, overrides_of(reading)])
    if is_misused:
        raise InputError(
            "Give one input in quotes, perhaps with --features, --target, --save and --json; or "
            "give a file with --input, perhaps with --out and --alignments."
        )
    text = "" if input else names.pop()
    if text and is_run(text):
        raise InputError(f"{text} is a run. After the runs, give an input in quotes, or --input.")
    members = [agmodel.load(name, device) for name in names]
    loaded = ensemble(members)
    # These may be links to files elsewhere, which the writer would not know for a run's.
    run_files = [member.file(name) for member in members for name in writer.RUN_FILES]
    if input:
        out = out or STDOUT
        data_files = with_parallel_files(input, loaded.read_options(overrides_of(reading)))
        check_outputs([out, alignments], data_files + run_files, overwrite)
        search = Search(oracle, beam, n_best, max_length)
        predict_file(loaded, input, out, alignments, search, overrides_of(reading))
        return
    if save:
        map_format(save)  # refuses a wrong suffix before anything is printed
        check_outputs([save], run_files, overwrite)
    trace = loaded.predict(
        text,
        oracle,
        features=features.removeprefix(NOT_A_FLAG),
        beam=beam,
        target=target and target.removeprefix(NOT_A_FLAG),
        max_length=max_length,
        n_best=n_best,
    )
    if json:
        _print_json(trace, with_hypotheses=bool(n_best))
    else:
        _print_output(trace, loaded, with_probability=target is not None)
        _print_steps(trace)
        _print_hypotheses(trace)
    if save:  # last, so that a picture that fails does not take the result with it
        deliver({save: trace.as_file(save)})


def _print_json(trace: "Trace", with_hypotheses: bool) -> None:
    fields = {name: getattr(trace, name) for name in IN_JSON}
    if with_hypotheses:
        fields["hypotheses"] = [hypothesis._asdict() for hypothesis in trace.hypotheses]
    print(jsonlib.dumps(fields))


def _print_output(trace: "Trace", run: "Run", with_probability: bool) -> None:
    """Print what the model wrote, and what a reader should know about it."""
    console.print(trace.text, *trace.notes, sep="\n")
    if trace.capped:
        console.print("The model did not stop, and was cut off.")
    if trace.forced and trace.inferred:
        console.print("The oracle followed links that were made from the answer.")
    if trace.correct is False:
        console.print(f"The right answer is: {run.task.tokenizer.join(trace.answer or ())}")
    score = trace.log_probability
    if with_probability and score is not None:
        console.print(f"Its probability is {math.exp(score):.3g} (log probability {score:.4g}).")


def _print_steps(trace: "Trace") -> None:
    """Print a row for each step: what it wrote, and where it looked most."""
    table = Table("step", "wrote", "looked at", "weight", box=None)
    for step, token in enumerate(trace.steps):
        position = trace.looked_at(step)
        looked_at = f"{position}: {trace.source[position]}"
        table.add_row(str(step), token, looked_at, f"{trace.attention[step][position]:.2f}")
    console.print(table)


def _print_hypotheses(trace: "Trace") -> None:
    if not trace.hypotheses:
        return
    table = Table("rank", "probability", "log probability", "output", box=None)
    table.columns[-1].overflow = "fold"
    for rank, (text, score) in enumerate(trace.hypotheses, 1):
        table.add_row(str(rank), f"{math.exp(score):.3g}", f"{score:.4g}", text)
    console.print(table)
