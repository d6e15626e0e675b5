"""One run's decoding of one input, as a panel: whole, step by step, or with its answer hidden."""

from typing import NamedTuple

from agmodel.analysis import inspection
from agmodel.analysis.inputs import brief, typed
from agmodel.analysis.labels import group_label
from agmodel.charts.heatmap import heatmap_html
from agmodel.charts.markup import Html, badge, caption, during, joined, table, tag
from agmodel.data.example import Example
from agmodel.drawing.heatmap import Heatmap
from agmodel.runs.catalog import Group
from agmodel.runs.run import Run
from agmodel.steering import Steering
from agmodel.trace import Trace
from agmodel.ui.stage import Panel, Player, outcome_badges

STEERED = {
    "oracle": "The oracle is on",
    "uniform": "Attention is uniform",
    "shifted": "Attention is the guidance, shifted by one",
}


class Decoded(NamedTuple):
    example: Example
    steering: Steering  # as it was applied
    trace: Trace


def decode(run: Run, example: Example, wanted: Steering) -> Decoded:
    """A run that has no guidance for the input keeps its own attention."""
    steering = (
        Steering(edits=wanted.edits) if wanted.needs_guidance and not example.guidance else wanted
    )
    return Decoded(example, run.steering(steering), inspection.trace_of(run, example, steering))


def panel(
    group: Group,
    color: str,
    decoded: Decoded,
    wanted: Steering,
    player: Player | None = None,
    hidden: bool = False,
) -> Panel:
    """For a `player`, it holds a frame for every step, and saves the map up to the one on show."""
    run, (example, steering, trace) = group.first, decoded
    heatmap = trace.heatmap().with_changes(inspection.changed_steps(run, example, steering))
    heatmap, stepping = heatmap.without_outputs() if hidden else heatmap, player is not None
    at_the_end = len(trace.steps) - 1 if stepping else None

    remarks = [inspection.provenance(run, example)]
    if steering.control != wanted.control:
        remarks.append("Oracle always on" if example.guidance else "No guidance: its own attention")
    badges = [badge(remark) for remark in remarks if remark]
    spelling, body = Html(), [heatmap_html(heatmap, stepping)]
    if not hidden:
        badges.insert(0, tag("span", outcome_badges(trace), data_from=at_the_end))
        # A model that stops early must not give away what the others have yet to write.
        body.append(tag("div", _answer(run, trace), data_from=player and player.values[-1]))
        if run.record.data.tokenizer.target_tokens == "characters":
            spelling = _spelling(run, trace, stepping)
    if stepping:
        body += _steps(run, trace, heatmap, hidden)
    captions = [str(typed(run, example.source)), STEERED.get(steering.control, "")]
    return Panel(
        group_label(group),
        color,
        joined([spelling, tag("p", *badges), *map(caption, trace.notes)]),
        heatmap,
        captions,
        joined(body),
        saved=heatmap.cropped(range(player.frame + 1), heatmap.positions) if player else None,
    )


def refusal(group: Group, color: str, error: Exception) -> Panel:
    return Panel(group_label(group), color, body=tag("p", error, kind="refusal red", role="alert"))


def _spelling(run: Run, trace: Trace, stepping: bool) -> Html:
    """The word that the letters make, which grows step by step."""
    last = len(trace.steps) - 1
    words = (
        tag(
            "bdi",
            brief(run, trace.output[: step + 1], most=60) or "–",
            data_from=step if stepping else None,
            data_to=step if step < last else None,
        )
        for step in range(0 if stepping else last, last + 1)
    )
    return tag("p", *words, kind="output")


def _answer(run: Run, trace: Trace) -> Html:
    if trace.correct is not False:
        return Html()
    return tag("p", "Answer: ", tag("b", brief(run, trace.answer or [])))


def _steps(run: Run, trace: Trace, heatmap: Heatmap, hidden: bool) -> list[Html]:
    """What each step looked at and weighed up. Hiding hides the row too: it is the last output."""
    frames, last = [], len(trace.steps) - 1
    for step, row in enumerate(trace.attention):
        position = trace.looked_at(step)
        words = [
            f"Step {step} looks at ",
            tag("b", trace.source[position]),
            f" ({row[position]:.0%})",
        ]
        tables = []
        if not hidden:
            chances = [(token, f"{chance:.1%}") for token, chance in trace.candidates[step]]
            tables.append(table(["Output", "Chance"], chances))
        if rule := run.task.rule_used(tuple(trace.source[:-1]), trace.output[:step]):
            name, marked = rule[0], None if hidden else rule[1]
            row_of = [] if hidden else ["row ", tag("b", marked), " of "]
            words += [" and needs ", *row_of, tag("b", name)]
            if not heatmap.is_large:  # hundreds of steps would each carry a copy
                tables.append(
                    table(["Input", name], run.task.rules().get(name, {}).items(), marked)
                )
        parts = tag("p", *words, "."), tag("div", *tables, kind="beside")
        frames.append(during(step, step if step < last else None, *parts))
    return frames
