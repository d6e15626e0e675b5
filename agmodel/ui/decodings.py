"""One run's decoding of one input, as a panel: whole, step by step, or with its answer hidden."""

import math
from dataclasses import replace
from typing import NamedTuple

from agmodel.analysis import inspection, run_heads
from agmodel.analysis.inputs import typed
from agmodel.analysis.inspection import DEFAULT_OPTIONS, Options, Progress
from agmodel.analysis.labels import group_label
from agmodel.charts.head_grid import beside_heads
from agmodel.charts.heatmap import AllHeads, Heatmap
from agmodel.charts.heatmap_html import heatmap_html
from agmodel.charts.markup import Html, badge, caption, during, joined, table, tag
from agmodel.data.example import Example
from agmodel.heads import findings
from agmodel.runs.catalog import Group
from agmodel.runs.run import Run
from agmodel.steering import Steering
from agmodel.trace import Trace
from agmodel.ui.side_by_side import Panel, Player, outcome_badges

STEERED = {"oracle": "Oracle", "uniform": "Uniform attention", "shifted": "Guidance shifted by one"}


class Decoded(NamedTuple):
    example: Example
    steering: Steering  # as it was applied
    options: Options
    trace: Trace
    before: Trace  # without its edits or, if it has none, without its control


class View(NamedTuple):
    player: Player | None = None
    hidden: bool = False  # the answer
    words: bool = False  # in place of subwords
    all_heads: bool = False  # as small maps to choose from


PLAIN = View()


def decode(
    run: Run,
    example: Example,
    wanted: Steering,
    options: Options = DEFAULT_OPTIONS,
    progress: Progress | None = None,
) -> Decoded:
    """Decode with and without the steering. Without guidance, a run keeps its own attention."""
    lacks_guidance = wanted.needs_guidance and not example.guidance
    steering = replace(wanted, control="own") if lacks_guidance else wanted
    both = steering.edits and steering.control != "own"
    undone = replace(steering, edits=()) if both else Steering()
    traces = (
        inspection.trace_of(run, example, each, options, progress) for each in (steering, undone)
    )
    return Decoded(example, run.steering(steering), options, *traces)


def panel(
    group: Group, color: str, decoded: Decoded, wanted: Steering, view: View = PLAIN
) -> Panel:
    """Return a decoding's panel.

    For a player it holds a frame for every step, and saves the map up to the one on show.
    """
    run = group.first
    example, steering, options, trace, _ = decoded
    player = view.player
    heatmap = _heatmap(run, decoded, view)
    badges = _supplied_badge(trace) if options.target else outcome_badges(trace)
    outcome = tag("span", badges, data_from=player and len(trace.steps) - 1)
    head = [Html() if view.hidden else outcome, *map(badge, _remarks(run, decoded, wanted))]
    if heatmap.heads:
        head.append(tag("span", heatmap.heads.name, kind="shown"))
    if heatmap.unread:
        head.append(tag("span", heatmap.never_looked, data_from=player and player.values[-1]))
    # A model that stops early must not give away what the others have yet to write.
    body = heatmap_html(heatmap, player.values[-1] if player else None)
    if player:
        body = joined([body, *_steps(run, trace, heatmap, view.hidden)])
    if trace.hypotheses and not view.hidden:
        rows = ((text or "Nothing", _chance(score)) for text, score in trace.hypotheses)
        likeliest = table(["Likeliest outputs", "Chance"], rows)
        body = joined([body, tag("div", likeliest, data_from=player and player.values[-1])])
    if heatmap.heads and view.all_heads:
        body = beside_heads(body, heatmap, group.key)
    edits = ", ".join(f"step {step} to {position}" for step, position in steering.edits)
    captions = [
        str(typed(run, example.source)),
        STEERED.get(steering.control, ""),
        edits and f"Edited: {edits}",
        f"Blocked: {', '.join(map(str, steering.block))}" if steering.block else "",
        "Supplied output" if options.target else "",
        inspection.MERGED if view.words and heatmap.starts else "",
    ]
    saved = heatmap.until(player.values[player.frame]) if player else heatmap
    header = joined([*head, *map(caption, trace.notes)])
    return Panel(group_label(group), color, header, saved, captions, body)


def refusal(group: Group, color: str, error: object) -> Panel:
    return Panel(group_label(group), color, body=tag("p", error, kind="refusal red", role="alert"))


def _heatmap(run: Run, decoded: Decoded, view: View) -> Heatmap:
    _, steering, _, trace, before = decoded
    heatmap = inspection.heatmap_of(run, trace, view.words)
    if run_heads.has_several(run):
        chosen = steering.heads or run_heads.default(run)
        name = run_heads.described(run, steering.heads)
        heatmap = replace(heatmap, heads=AllHeads(trace.heads, name, chosen, run_heads.guided(run)))
    if view.hidden:
        return heatmap.without_outputs()
    return heatmap.with_changes(inspection.heatmap_of(run, before, view.words))


def _supplied_badge(trace: Trace) -> Html:
    """Say whether a supplied output is the answer. The model earns no verdict by it."""
    if trace.correct is None:
        return Html()
    return badge("You gave the answer" if trace.correct else "You gave another output")


def _remarks(run: Run, decoded: Decoded, wanted: Steering) -> list[str]:
    example, steering, options, trace, _ = decoded
    remarks = []
    if options.target:
        remarks.append(f"Your output: {_chance(trace.log_probability or 0)}")
    if run.task.is_disputed(example.source):
        remarks.append("The files give it other answers too")
    if steering.control != wanted.control:
        remarks.append("Oracle always on" if example.guidance else "No guidance: its own attention")
    if wanted.edits and not steering.edits:
        remarks.append("Not edited: it splits the input differently")
    return remarks


def _steps(run: Run, trace: Trace, heatmap: Heatmap, hidden: bool) -> list[Html]:
    """Return a frame for each row: where it looked, its likeliest tokens, and the rule it needs."""
    last_frames = [*(row.last_step - 1 for row in heatmap.rows[1:]), None]
    watched = [p for p in heatmap.positions if p != heatmap.grey_column] or heatmap.positions
    frames = []
    for row, last_frame in zip(heatmap.rows, last_frames, strict=True):
        step = row.step
        position = max(watched, key=row.weights.__getitem__)
        words = [
            f"Steps {row.steps} look at " if row.pieces > 1 else f"Step {step} looks at ",
            tag("b", heatmap.source[position]),
            f" ({row.weights[position]:.0%})",
        ]
        lists = []
        if not hidden:
            lists = [_likeliest(run, trace, each) for each in range(step, row.last_step + 1)]
        if rule := run.task.rule_used(trace.input, trace.output[:step]):
            name = rule[0]
            needed = None if hidden else rule[1]  # it would give away the last output
            row_of = [] if hidden else ["row ", tag("b", needed), " of "]
            words += [" and needs ", *row_of, tag("b", name)]
            if not heatmap.is_large:  # hundreds of steps would each carry a copy
                entries = run.task.rules().get(name, {}).items()
                lists.append(tag("p", *(_pair(a, f" → {b}", a == needed) for a, b in entries)))
        details = tag("div", tag("p", *words, "."), *lists, kind="details")
        frames.append(during(row.last_step, last_frame, details))
    return frames


def _likeliest(run: Run, trace: Trace, step: int) -> Html:
    if step >= len(trace.candidates):  # a recorded trace has none
        return Html()
    tokens = [token for token, _ in trace.candidates[step]]
    texts = inspection.spelled_apart(run, tokens) if trace.labels else tokens
    pairs = [
        _pair(text, f" {probability:.1%}")
        for text, (_, probability) in zip(texts, trace.candidates[step], strict=True)
    ]
    return tag("p", "Chances: ", *pairs)


def _chance(log_probability: float) -> str:
    return findings.as_percent(math.exp(log_probability))


def _pair(token: str, rest: str, marked: bool = False) -> Html:
    return tag("span", tag("b", token), rest, kind="badge marked" if marked else "badge gray")
