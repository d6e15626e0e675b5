"""One run's decoding of one input, as a panel: whole, step by step, or with its answer hidden."""

import math
from dataclasses import replace
from typing import NamedTuple

from agmodel.analysis import inspection, maps, run_heads
from agmodel.analysis.inputs import typed
from agmodel.analysis.inspection import DEFAULT_OPTIONS, Options
from agmodel.analysis.labels import model_label
from agmodel.charts.head_grid import beside_heads
from agmodel.charts.heatmap import AllHeads, Heatmap
from agmodel.charts.heatmap_html import heatmap_html
from agmodel.charts.markup import Html, badge, caption, during, joined, table, tag
from agmodel.data.example import Example
from agmodel.heads import findings
from agmodel.progress import Progress
from agmodel.runs.catalog import ModelRuns
from agmodel.runs.run import Run
from agmodel.steering import Steering
from agmodel.trace import Trace
from agmodel.ui.side_by_side import Panel, Player, outcome_badges

STEERED = {"oracle": "Oracle", "uniform": "Uniform attention", "shifted": "Guidance shifted by one"}


class Decoded(NamedTuple):
    """A decoding, with what was asked for and another decoding to compare it with."""

    example: Example
    steering: Steering  # as it was applied
    options: Options
    trace: Trace
    before: Trace  # with both edits and a control, without the edits; otherwise unsteered


class PanelOptions(NamedTuple):
    """How a panel shows its decoding."""

    player: Player | None = None
    hidden: bool = False  # the answer
    words: bool = False  # in place of subwords
    all_heads: bool = False  # as small maps to choose from

    @property
    def last_frame(self) -> int | None:
        return self.player.values[-1] if self.player else None


PLAIN = PanelOptions()


def decode(
    run: Run,
    example: Example,
    wanted: Steering,
    options: Options = DEFAULT_OPTIONS,
    progress: Progress | None = None,
) -> Decoded:
    """Decode under the wanted steering, and once more for a trace to compare that with.

    With both edits and a control, the second decoding drops only the edits. Otherwise it drops all
    steering. A control that needs guidance is left out if the example has none.
    """
    lacks_guidance = wanted.needs_guidance and not example.guidance
    steering = replace(wanted, control="own") if lacks_guidance else wanted
    has_edits_and_control = steering.edits and steering.control != "own"
    undone = replace(steering, edits=()) if has_edits_and_control else Steering()
    trace = inspection.trace_of(run, example, steering, options, progress)
    before = inspection.trace_of(run, example, undone, options, progress)
    return Decoded(example, run.steering(steering), options, trace, before)


def panel(
    model: ModelRuns, color: str, decoded: Decoded, wanted: Steering, view: PanelOptions = PLAIN
) -> Panel:
    """Return a decoding's panel.

    For a player it holds a frame for every step, and saves the map up to the one on show.
    """
    run = model.first
    player = view.player
    heatmap = _heatmap(run, decoded, view)
    head = _above_map(run, decoded, wanted, heatmap, view)
    body = _body(model, decoded.trace, heatmap, view)
    captions = _captions(run, decoded)
    if view.words and heatmap.starts:
        captions.append(maps.MERGED)
    saved = heatmap.until(player.values[player.frame]) if player else heatmap
    return Panel(model_label(model), color, head, saved, captions, body)


def refusal(model: ModelRuns, color: str, error: object) -> Panel:
    """Return a panel that says why a run cannot decode the input."""
    return Panel(model_label(model), color, body=tag("p", error, kind="refusal red", role="alert"))


def _heatmap(run: Run, decoded: Decoded, view: PanelOptions) -> Heatmap:
    """Return a decoding's map, with its outputs hidden or else with steering's changes marked."""
    _, steering, _, trace, before = decoded
    heatmap = maps.heatmap_of(run, trace, view.words)
    if run_heads.has_several(run):
        chosen = steering.heads or run_heads.default(run)
        name = run_heads.described(run, steering.heads)
        heatmap = replace(heatmap, heads=AllHeads(trace.heads, name, chosen, run_heads.guided(run)))
    if view.hidden:
        return heatmap.without_outputs()
    return heatmap.with_changes(maps.heatmap_of(run, before, view.words))


def _above_map(
    run: Run, decoded: Decoded, wanted: Steering, heatmap: Heatmap, view: PanelOptions
) -> Html:
    """Return what stands above the map: the outcome, and remarks on how it was decoded."""
    trace = decoded.trace
    parts = []
    if not view.hidden:
        badges = _supplied_badge(trace) if decoded.options.target else outcome_badges(trace)
        last_step = len(trace.steps) - 1 if view.player else None
        parts.append(tag("span", badges, data_from=last_step))
    parts += [badge(remark) for remark in _remarks(run, decoded, wanted)]
    if heatmap.heads:
        parts.append(tag("span", heatmap.heads.name, kind="shown"))
    if heatmap.unread:
        parts.append(tag("span", heatmap.never_looked, data_from=view.last_frame))
    parts += [caption(note) for note in trace.notes]
    return joined(parts)


def _body(model: ModelRuns, trace: Trace, heatmap: Heatmap, view: PanelOptions) -> Html:
    """Return the map, with each step's details and the likeliest outputs if there are any."""
    # A model that stops early must not give away what the others have yet to write.
    parts = [heatmap_html(heatmap, view.last_frame)]
    if view.player:
        parts += _step_details(model.first, trace, heatmap, view.hidden)
    if trace.hypotheses and not view.hidden:
        rows = [(text or "Nothing", _probability(score)) for text, score in trace.hypotheses]
        likeliest = table(["Likeliest outputs", "Probability"], rows)
        parts.append(tag("div", likeliest, data_from=view.last_frame))
    body = joined(parts)
    if heatmap.heads and view.all_heads:
        return beside_heads(body, heatmap, model.key)
    return body


def _captions(run: Run, decoded: Decoded) -> list[str]:
    """Return what a saved picture needs to stand alone: its input, and how it was steered."""
    steering = decoded.steering
    captions = [str(typed(run, decoded.example.source)), STEERED.get(steering.control, "")]
    if steering.edits:
        edits = ", ".join(f"step {step} to {position}" for step, position in steering.edits)
        captions.append(f"Edited: {edits}")
    if steering.block:
        captions.append(f"Blocked: {', '.join(map(str, steering.block))}")
    if decoded.options.target:
        captions.append("Supplied output")
    return captions


def _supplied_badge(trace: Trace) -> Html:
    """Say whether a supplied output is the answer. The model earns no verdict by it."""
    if trace.correct is None:
        return Html()
    return badge("You gave the answer" if trace.correct else "You gave another output")


def _remarks(run: Run, decoded: Decoded, wanted: Steering) -> list[str]:
    """Return the badges' texts: a supplied output's probability, and where steering differed."""
    example, steering, options, trace, _ = decoded
    remarks = []
    if options.target:
        remarks.append(f"Your output: {_probability(trace.log_probability or 0)}")
    if run.task.is_disputed(example.source):
        remarks.append("The files give it other answers too")
    if steering.control != wanted.control:
        remarks.append("Oracle always on" if example.guidance else "No guidance: its own attention")
    if wanted.edits and not steering.edits:
        remarks.append("Not edited: it splits the input differently")
    return remarks


def _step_details(run: Run, trace: Trace, heatmap: Heatmap, hidden: bool) -> list[Html]:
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
            lists = [_candidates_line(run, trace, each) for each in range(step, row.last_step + 1)]
        if rule := run.task.rule_used(trace.input, trace.output[:step]):
            name = rule[0]
            needed = None if hidden else rule[1]  # it would give away the last output
            row_of = [] if hidden else ["row ", tag("b", needed), " of "]
            words += [" and needs ", *row_of, tag("b", name)]
            if not heatmap.is_large:  # hundreds of steps would each carry a copy
                lists.append(_rule_table(run, name, needed))
        details = tag("div", tag("p", *words, "."), *lists, kind="details")
        frames.append(during(row.last_step, last_frame, details))
    return frames


def _rule_table(run: Run, name: str, needed: str | None) -> Html:
    """Return the entries of one of the task's tables, with the needed one marked."""
    entries = run.task.rules().get(name, {})
    badges = [_token_badge(key, f" → {result}", key == needed) for key, result in entries.items()]
    return tag("p", *badges)


def _candidates_line(run: Run, trace: Trace, step: int) -> Html:
    """Return a line with a step's likeliest tokens and their probabilities."""
    if step >= len(trace.candidates):  # a recorded trace has none
        return Html()
    tokens = [token for token, _ in trace.candidates[step]]
    texts = maps.spelled_apart(run, tokens) if trace.labels else tokens
    pairs = [
        _token_badge(text, f" {probability:.1%}")
        for text, (_, probability) in zip(texts, trace.candidates[step], strict=True)
    ]
    return tag("p", "Probabilities: ", *pairs)


def _probability(log_probability: float) -> str:
    return findings.as_percent(math.exp(log_probability))


def _token_badge(token: str, rest: str, marked: bool = False) -> Html:
    return tag("span", tag("b", token), rest, kind="badge marked" if marked else "badge gray")
