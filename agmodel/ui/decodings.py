"""One run's decoding of one input, as a panel: whole, step by step, or with its answer hidden."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from agmodel.analysis import inspection
from agmodel.analysis.inputs import MOST_TOKENS, brief, typed
from agmodel.analysis.labels import group_label
from agmodel.charts.heatmap import Heatmap
from agmodel.charts.heatmap_html import heatmap_html, least_width, most_width
from agmodel.charts.markup import Html, badge, caption, during, joined, table, tag
from agmodel.data.example import Example
from agmodel.heads.findings import described, has_several, shape
from agmodel.runs.catalog import Group
from agmodel.runs.run import Run
from agmodel.steering import Steering
from agmodel.trace import Trace
from agmodel.ui.attention import head_choice
from agmodel.ui.side_by_side import NARROWEST, WIDEST, Panel, Player, outcome_badges

STEERED = {
    "oracle": "The oracle is on",
    "uniform": "Attention is uniform",
    "shifted": "Attention is the guidance, shifted by one",
}
FEW_LAYERS = 3
MOST_SUBWORDS = 300  # of an output that is spelled out: a paragraph


class Decoded(NamedTuple):
    example: Example
    steering: Steering  # as it was applied
    trace: Trace


class View(NamedTuple):
    player: Player | None = None
    hidden: bool = False  # the answer
    words: bool = False  # in place of subwords
    with_heads: bool = False  # as small maps to choose from


PLAIN = View()


def decode(run: Run, example: Example, wanted: Steering) -> Decoded:
    """A run that has no guidance for the input keeps its own attention."""
    lacks_guidance = wanted.needs_guidance and not example.guidance
    steering = replace(wanted, control="own") if lacks_guidance else wanted
    return Decoded(example, run.steering(steering), inspection.trace_of(run, example, steering))


def panel(
    group: Group, color: str, decoded: Decoded, wanted: Steering, view: View = PLAIN
) -> Panel:
    """For a `player`, it holds a frame for every step, and saves the map up to the one on show."""
    run, (example, steering, trace) = group.first, decoded
    player, hidden, words = view.player, view.hidden, view.words and inspection.has_subwords(run)
    changed = inspection.changed_steps(run, example, steering, words)
    heatmap = inspection.heatmap_of(run, trace, words).with_changes(changed)
    heatmap, stepping = heatmap.without_outputs() if hidden else heatmap, player is not None
    at_the_end = len(trace.steps) - 1 if stepping else None

    remarks = [inspection.provenance(run, example)]
    if run.task.is_disputed(example.source):
        remarks.append("The files give it other answers too")
    if steering.control != wanted.control:
        remarks.append("Oracle always on" if example.guidance else "No guidance: its own attention")
    if wanted.edits and not steering.edits:
        remarks.append("Not edited: it splits the input differently")
    badges = [badge(remark) for remark in remarks if remark]
    spelling, body = Html(), [heatmap_html(heatmap, stepping)]
    if not hidden:
        badges.insert(0, tag("span", outcome_badges(trace), data_from=at_the_end))
        # A model that stops early must not give away what the others have yet to write.
        body.append(tag("div", _answer(run, trace), data_from=player and player.values[-1]))
        if run.record.data.tokenizer.target_tokens == "characters" or inspection.has_subwords(run):
            spelling = _spelling(run, trace, stepping)
    steps = _steps(run, trace, heatmap, hidden) if stepping else []
    shown = described(run, steering.heads) if has_several(run) else ""
    line = tag("p", shown, kind="shown") if shown else Html()
    if shown and view.with_heads:
        grid = head_choice.grid(
            group, inspection.all_heads(run, trace, words), heatmap, steering.heads
        )
        body = _beside(grid, shape(run)[0], heatmap, body, steps)
    else:
        body += steps
    steered = STEERED.get(steering.control, "")
    steered += " (only in the heads shown)" if steered and shown else ""
    captions = [str(typed(run, example.source)), shown, steered, inspection.MERGED * words]
    reached = range(player.values[player.frame] + 1) if player else None
    return Panel(
        group_label(group),
        color,
        joined([spelling, tag("p", *badges), *map(caption, trace.notes), line]),
        heatmap,
        captions,
        joined(body),
        saved=heatmap.cropped(reached, heatmap.positions) if reached else None,
        variant=(shown if steering.heads else "") + (" words" if words else ""),
    )


def stops(decoded: Mapping[Group, Decoded], words: bool) -> list[int]:
    """The steps that a player goes through: those at which some run ends a row of its map."""
    found: set[int] = set()
    for group, (_, _, trace) in decoded.items():
        found |= {row.last_step for row in inspection.heatmap_of(group.first, trace, words).rows}
    return sorted(found)


def refusal(group: Group, color: str, error: Exception) -> Panel:
    return Panel(group_label(group), color, body=tag("p", error, kind="refusal red", role="alert"))


def _beside(
    grid: Html, layers: int, heatmap: Heatmap, large: list[Html], steps: list[Html]
) -> list[Html]:
    """The steps' tables fill the room under the large map if the grid is tall, or go below both."""
    inside, below = (steps, []) if layers > FEW_LAYERS else ([], steps)
    least = min(max(least_width(heatmap), NARROWEST), WIDEST)
    column = tag("div", *large, *inside, style=f"--least:{least}px;--most:{most_width(heatmap)}px")
    return [tag("div", column, grid, kind="with-heads"), *below]


def _spelling(run: Run, trace: Trace, stepping: bool) -> Html:
    """The text that the letters or subwords make, which grows step by step."""
    last, most = len(trace.steps) - 1, MOST_SUBWORDS if inspection.has_subwords(run) else 60
    words = (
        tag(
            "bdi",
            brief(run, trace.output[: step + 1], most) or "–",
            data_from=step if stepping else None,
            data_to=step if step < last else None,
        )
        for step in range(0 if stepping else last, last + 1)
    )
    return tag("p", *words, kind="output")


def _answer(run: Run, trace: Trace) -> Html:
    if trace.correct is not False:
        return Html()
    most = MOST_SUBWORDS if inspection.has_subwords(run) else MOST_TOKENS
    return tag("p", "Answer: ", tag("b", brief(run, trace.answer or [], most)))


def _steps(run: Run, trace: Trace, heatmap: Heatmap, hidden: bool) -> list[Html]:
    """What each step looked at and weighed up. Hiding hides the row too: it is the last output."""
    frames, untils = [], [*(row.last_step - 1 for row in heatmap.rows[1:]), None]
    for row, until in zip(heatmap.rows, untils, strict=True):
        step, position = row.step, max(heatmap.positions, key=row.weights.__getitem__)
        words = [
            f"Steps {row.steps} look at " if row.pieces > 1 else f"Step {step} looks at ",
            tag("b", heatmap.source[position]),
            f" ({row.weights[position]:.0%})",
        ]
        tables = []
        for piece in () if hidden else range(step, row.last_step + 1):
            chances = [(token, f"{chance:.1%}") for token, chance in trace.candidates[piece]]
            title = f"Step {piece}" if row.pieces > 1 else "Output"
            tables.append(table([title, "Chance"], chances))
        if rule := run.task.rule_used(tuple(trace.source[:-1]), trace.output[:step]):
            name, marked = rule[0], None if hidden else rule[1]
            row_of = [] if hidden else ["row ", tag("b", marked), " of "]
            words += [" and needs ", *row_of, tag("b", name)]
            if not heatmap.is_large:  # hundreds of steps would each carry a copy
                tables.append(
                    table(["Input", name], run.task.rules().get(name, {}).items(), marked)
                )
        parts = tag("p", *words, "."), tag("div", *tables, kind="beside")
        frames.append(during(row.last_step, until, *parts))
    return frames
