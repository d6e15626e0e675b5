"""The commands that use a trained run."""

import json as jsonlib
from pathlib import Path
from typing import Annotated

from rich.table import Table
from tyro.conf import Positional, arg

import agmodel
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
    given,
)
from agmodel.cli.outputs import STDOUT, check_outputs
from agmodel.cli.printing import console, print_scores
from agmodel.cli.whole_file import predict_file
from agmodel.errors import InputError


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
    scores = agmodel.load(run, device).evaluate(*files, oracle=oracle, beam=beam, **given(reading))
    if json:
        print(scores.to_json(orient="records", double_precision=15))
    else:
        print_scores(scores.dropna(axis="columns", how="all"))


def predict(
    run: RunName,
    text: Annotated[
        Positional[str | None], arg(metavar="[INPUT]", help='In quotes: "000 t1 t2".')
    ] = None,
    oracle: Oracle = False,
    json: Json = False,
    device: DecodingDevice = "auto",
    features: Annotated[str, arg(help='For a run with features, such as "N;DAT;PL".')] = "",
    beam: Beam = 1,
    input: Annotated[Path | None, arg(help="A file of inputs, with or without targets.")] = None,
    out: Annotated[Path | None, arg(help="Where the file's rows go, with their outputs.")] = None,
    alignments: Annotated[Path | None, arg(help="Where its Pharaoh links go.")] = None,
    overwrite: Overwrite = False,
    *,
    reading: FileArguments = AS_TRAINED,
) -> None:
    """Decode one input, or a file of them. An input that looks like a flag goes last, after --."""
    if input and text is None and not (json or features):
        out = out or STDOUT
        check_outputs([out, alignments], overwrite, [input])
        predict_file(
            agmodel.load(run, device), input, out, alignments, oracle, beam, given(reading)
        )
        return
    if text is None or input or out or alignments or given(reading):
        raise InputError(
            "Give one input in quotes, perhaps with --features and --json; or give a file with "
            "--input, perhaps with --out and --alignments."
        )
    loaded = agmodel.load(run, device)
    text, features = text.removeprefix(NOT_A_FLAG), features.removeprefix(NOT_A_FLAG)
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
