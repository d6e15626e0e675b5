"""Why a model fails: the cause of each first error, confirmed by steering its attention."""

import itertools
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from agmodel.analysis import mistakes
from agmodel.analysis.inputs import typed
from agmodel.analysis.labels import counted
from agmodel.data.example import Example
from agmodel.links import links_at
from agmodel.runs.run import Run
from agmodel.steering import Steering

if TYPE_CHECKING:
    from agmodel.inference.metrics import Outcome

LOOKED_WRONG = "Looked in the wrong place"
WROTE_WRONG = "Looked right, wrote wrong"
STOPPED_WRONG = "Stopped at the wrong time"
UNGUIDED = "Wrote a wrong token"
CAUSES = (LOOKED_WRONG, WROTE_WRONG, STOPPED_WRONG, UNGUIDED)
BEAM = 5
SLICES = ("token", "length", "group", "feature", "unseen")

RANKED = ("token", "group", "feature")  # the slices that have no order of their own

Edit = tuple[int, int]  # a step, and the position that it is made to look at


class EditEffect(NamedTuple):
    tried: int
    mended: int
    broken: int


class Summary(NamedTuple):
    """What one decoding tells, before any repair is tried."""

    failures: int
    finding: str
    typical: Example | None  # a failure with the commonest cause


class Report(NamedTuple):
    repairs: str
    causes: pd.DataFrame
    failures: pd.DataFrame
    slices: dict[str, pd.DataFrame]  # by each of SLICES
    mistakes: pd.DataFrame
    likeliest_step: int  # the one whose correction repairs most


@lru_cache(maxsize=32)
def summary(run: Run, examples: tuple[Example, ...]) -> Summary:
    table = _classed(run, examples)
    failed = table[~table.correct]
    usual = failed[failed.cause.isin(failed.cause.mode()[:1])]
    typical = examples[usual.length.nsmallest(1).index[0]] if len(usual) else None  # easy to read
    return Summary(len(failed), finding(table), typical)


@lru_cache(maxsize=32)
def report(run: Run, examples: tuple[Example, ...], split: str = "") -> Report:
    """The examples' `split` gives them their groups."""
    labels = run.record.data.groups.get(split, [])
    groups = dict(zip(run.split(split), labels, strict=True)) if labels else {}
    table = diagnose(run, examples).assign(group=[groups.get(row, "") for row in examples])
    slices = {by: by_slice(table, by) for by in SLICES}
    step = int(table.repair_step.mode().get(0, 0))
    return Report(
        repairs(table), by_cause(table), failures(table), slices, mistakes.commonest(table), step
    )


def cause(outcome: "Outcome", inferred: bool = False) -> str | None:
    """The class of the first wrong output. Only true guidance can say that a look was wrong."""
    step = outcome.first_error
    if step is None:
        return None
    if step >= min(len(outcome.output), len(outcome.answer)):
        return STOPPED_WRONG
    if inferred or not (links := links_at(outcome.example.guidance, step)):
        return UNGUIDED
    return WROTE_WRONG if outcome.looked[step] in links else LOOKED_WRONG


def decode(run: Run, examples: Sequence[Example], steerings: Sequence[Steering]) -> "list[Outcome]":
    from agmodel.inference.metrics import outcomes

    return outcomes(run.predictor, examples, steerings)


@lru_cache(maxsize=32)
def unsteered(run: Run, examples: tuple[Example, ...]) -> "list[Outcome]":
    return decode(run, examples, [Steering()] * len(examples))


def diagnose(run: Run, examples: tuple[Example, ...]) -> pd.DataFrame:
    """A row for each example: its outcome, and for a failure its cause and what repairs it."""
    judged = unsteered(run, examples)
    failed = _few(run, {i: o for i, o in enumerate(judged) if not o.correct and o.example.guidance})
    repeated = decode(run, [examples[i] for i in failed], [Steering("oracle")] * len(failed))
    by_oracle = {i: outcome.correct for i, outcome in zip(failed, repeated, strict=True)}
    mended, outputs = _earliest_repairs(run, failed), _whole_outputs(run, judged)
    tokenizer, known = run.record.data.tokenizer, set(run.record.data.source_vocabulary)
    join, beamed = tokenizer.join, _in_beam(run, judged)
    compared = [
        (tokenizer.as_read(outcome.answer), tokenizer.as_read(output), tokenizer.join_as_read)
        for outcome, output in zip(judged, outputs, strict=True)
    ]
    table = pd.DataFrame(
        {
            "input": typed(run, outcome.example.source).text,
            "features": typed(run, outcome.example.source).features,
            "tokens": sorted({t for t in outcome.example.source if not tokenizer.is_feature(t)}),
            "output": join(outputs[i]),
            "answer": join(outcome.answer),
            "diff": mistakes.diff(*compared[i]),
            "mistakes": mistakes.in_output(*compared[i]),
            "in_beam": beamed.get(i),
            "unseen": not known.issuperset(outcome.example.source),
            "feature_tokens": tokenizer.features(outcome.example.source),
            "first_error": outcome.first_error,
            "truly_guided": bool(outcome.example.guidance)
            and not run.task.is_inferred(outcome.example),
            "oracle_repairs": by_oracle.get(i),
            "repair_step": mended[i][0] if i in mended else None,
            "repair_position": mended[i][1] if i in mended else None,
        }
        for i, outcome in enumerate(judged)
    ).join(_classed(run, examples))
    whole_numbers = dict.fromkeys(["first_error", "repair_step", "repair_position"], "Int64")
    return table.astype(whole_numbers | {"oracle_repairs": "boolean", "in_beam": "boolean"})


def by_cause(diagnosis: pd.DataFrame) -> pd.DataFrame:
    """How many failures each cause has, and how many of them steering repairs."""
    counts = diagnosis.groupby("cause").agg(
        failures=("input", "size"),
        oracle=("oracle_repairs", "sum"),
        one_step=("repair_step", "count"),
    )
    possible = CAUSES[:3] if diagnosis.truly_guided.any() else [STOPPED_WRONG]
    shown = [name for name in CAUSES if name in possible or name in counts.index]
    return counts.reindex(shown, fill_value=0).astype(int).reset_index()


def failures(diagnosis: pd.DataFrame) -> pd.DataFrame:
    """The failing rows with their smallest repair in words, those that one step repairs first."""
    rows = diagnosis[~diagnosis.correct].sort_values(
        "repair_step", kind="stable", ignore_index=True
    )
    by_oracle = rows.oracle_repairs.map({True: "The oracle", False: "Neither"}).fillna("Not tried")
    by_step = "Step " + rows.repair_step.astype(str) + " → " + rows.repair_position.astype(str)
    return rows.drop(columns=["tokens", "feature_tokens", "mistakes", "truly_guided"]).assign(
        repair=by_step.where(rows.repair_step.notna(), by_oracle)
    )


def finding(diagnosis: pd.DataFrame) -> str:
    """To follow a model's name."""
    failed, inputs = diagnosis[~diagnosis.correct], counted(len(diagnosis), "inputs")
    if failed.empty:
        return f"has no failures in {inputs}."
    usual = failed.cause.mode()[0]
    count = (failed.cause == usual).sum()
    which = "Each time" if count == len(failed) else f"In {count:,} of these failures"
    return f"fails on {len(failed):,} of {inputs}. {which} it {usual.lower().replace(',', ' but')}."


def repairs(diagnosis: pd.DataFrame) -> str:
    failed = diagnosis[~diagnosis.correct]

    def share(found: pd.Series) -> str:
        which = "the first " if found.count() < len(failed) else ""
        return f"{found.sum()} of {which}{counted(found.count(), 'failures')}"

    beam = f"The answer is among a beam search's best {BEAM} for {share(failed.in_beam)}."
    if failed.oracle_repairs.isna().all():
        return f"Without guidance, no repair can be tried. {beam}"
    return f"The oracle repairs {share(failed.oracle_repairs)}. {beam}"


def by_slice(diagnosis: pd.DataFrame, by: str) -> pd.DataFrame:
    """The share of examples that fail by each cause, in each slice of one of the SLICES."""
    column = {
        "length": diagnosis.length,
        "token": diagnosis.tokens,
        "group": diagnosis.get("group", ""),
        "feature": diagnosis.feature_tokens,
        "unseen": diagnosis.unseen.map({False: "All seen", True: "Some unseen"}),
    }[by]
    rows = diagnosis.assign(slice=column).explode("slice", ignore_index=True)
    sizes = rows.groupby("slice").size()
    shares = pd.DataFrame(
        {name: (rows.cause == name).groupby(rows["slice"]).mean() for name in CAUSES}
    )
    if by in RANKED:
        shares = shares.loc[shares.sum(axis=1).sort_values(ascending=False, kind="stable").index]
    return shares.assign(examples=sizes).reset_index()


@lru_cache(maxsize=256)
def try_edit(
    run: Run, examples: tuple[Example, ...], step: int, position: int | None
) -> EditEffect:
    """Make one step of every example look at a position, or with None where its guidance says."""
    trials = []
    for before in unsteered(run, examples):
        example = before.example
        wanted = links_at(example.guidance, step) if position is None else (position,)
        if wanted and step <= len(example.target) and wanted[0] <= len(example.source):
            trials.append((before, Steering(edits=((step, wanted[0]),))))
    after = decode(run, [before.example for before, _ in trials], [edit for _, edit in trials])
    changes = [now.correct - before.correct for (before, _), now in zip(trials, after, strict=True)]
    return EditEffect(len(trials), changes.count(1), changes.count(-1))


def _classed(run: Run, examples: tuple[Example, ...]) -> pd.DataFrame:
    rows = (
        (run.task.length(one.example), one.correct, cause(one, run.task.is_inferred(one.example)))
        for one in unsteered(run, examples)
    )
    return pd.DataFrame(rows, columns=["length", "correct", "cause"])


def _few(run: Run, failed: "dict[int, Outcome]") -> "dict[int, Outcome]":
    """Each is decoded again: in a beam, and for each possible repair."""
    return dict(itertools.islice(failed.items(), run.settings.kind.sampled_rows))


def _in_beam(run: Run, judged: "Sequence[Outcome]") -> dict[int, bool]:
    from agmodel.inference.predictions import in_beam

    failed = _few(run, {i: outcome for i, outcome in enumerate(judged) if not outcome.correct})
    examples = [outcome.example for outcome in failed.values()]
    return dict(zip(failed, in_beam(run.predictor, examples, BEAM), strict=True))


def _whole_outputs(run: Run, judged: "Sequence[Outcome]") -> list[list[str]]:
    """Judging stops one token past the answer, so outputs that get there are decoded again."""
    from agmodel.inference.predictions import predictions

    longer = {i: o.example for i, o in enumerate(judged) if len(o.output) > len(o.answer)}
    again = predictions(run.predictor, list(longer.values()), Steering(), 1, lambda *_: None)
    whole = dict(zip(longer, again, strict=True))
    return [whole[i].output if i in whole else outcome.output for i, outcome in enumerate(judged)]


def _earliest_repairs(run: Run, failed: "dict[int, Outcome]") -> dict[int, Edit]:
    """A step after the first error cannot undo it, so only those up to it are tried."""
    last = {i: outcome.first_error or 0 for i, outcome in failed.items()}
    repairs: dict[int, Edit] = {}
    for step in range(max(last.values(), default=-1) + 1):
        trials = [
            (i, (step, position))
            for i, outcome in failed.items()
            if i not in repairs and step <= last[i]
            for position in links_at(outcome.example.guidance, step)
        ]
        steerings = [Steering(edits=(edit,)) for _, edit in trials]
        after = decode(run, [failed[i].example for i, _ in trials], steerings)
        for (i, edit), outcome in zip(trials, after, strict=True):
            if outcome.correct:
                repairs.setdefault(i, edit)
    return repairs
