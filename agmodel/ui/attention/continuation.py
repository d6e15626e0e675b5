"""A language model's decoding as text: pick a written token, and see where it came from."""

from agmodel.analysis.inspection import spelled
from agmodel.analysis.labels import group_label
from agmodel.charts.heatmap import Heatmap, Row
from agmodel.charts.markup import Html, joined, tag
from agmodel.heads.findings import chance
from agmodel.runs.catalog import Group
from agmodel.runs.run import Run
from agmodel.trace import Trace
from agmodel.ui import choices
from agmodel.ui.decodings import Decoded
from agmodel.ui.side_by_side import Panel


def picked(trace: Trace) -> int:
    return min(choices.STEP.number(0), len(trace.steps) - 1)


def above_the_map(panel: Panel, place: int, run: Run, decoded: Decoded) -> Panel:
    """A click on a word that was read acts as one on its cell, in the panel at `place`."""
    trace, heatmap = decoded.trace, panel.heatmap
    if trace.prompt is None or not heatmap:
        return panel
    row = next(row for row in heatmap.rows if row.last_step >= picked(trace))
    read = (
        _read(heatmap, row, position, place, position in decoded.steering.block)
        for position in heatmap.positions
        if position < trace.prompt + row.step
    )
    written = (
        tag("button", r.wrote.strip(" ") or r.wrote, **_picking(r, r is row)) for r in heatmap.rows
    )
    lines = {"Writes": written, "Looks at": read, "Likeliest": _likeliest(run, decoded, row.step)}
    parts = (
        joined([tag("small", name), tag("p", *line, kind="scroll")]) for name, line in lines.items()
    )
    return panel._replace(body=joined([tag("div", *parts, kind="tokens"), panel.body]))


def finding(group: Group, decoded: Decoded, condition: str) -> str:
    """Of the picked token, or of the first that steering has changed."""
    trace, before = decoded.trace, decoded.before
    pairs = enumerate(zip(trace.steps, before.steps, strict=False))
    step = next((step for step, (now, was) in pairs if now != was), picked(trace))

    def written(one: Trace) -> str:
        token, probability = one.candidates[step][0]
        return f"“{spelled(group.first, token)}” ({chance(probability)})"

    steered = condition and step < len(before.steps)
    was = f", where it wrote {written(before)}" if steered else ""
    return f"{condition}{group_label(group)} writes {written(trace)} at step {step}{was}."


def _picking(row: Row, is_picked: bool) -> dict[str, str]:
    return {"data_action": f"pick {row.step}", "aria_pressed": str(is_picked).lower()}


def _read(heatmap: Heatmap, row: Row, position: int, place: int, blocked: bool) -> Html:
    text, weight = heatmap.source[position], row.weights[position]
    apart = position == heatmap.positions[0]
    return tag(
        "button",
        text.strip(" ") or text,
        tag("small", f" {weight:.0%}", kind="badge gray") if apart else "",
        kind="blocked" if blocked else None,
        style=f"--shade:{0 if apart else heatmap.shade(row, position) ** 0.7:.0%}",
        title=f"Position {position}: {weight:.1%}{'. Idle heads rest here' if apart else ''}",
        data_action=f"cell {place} {row.step} {position}",
    )


def _likeliest(run: Run, decoded: Decoded, step: int) -> list[Html]:
    """With the chances without steering, if the text so far is the same."""
    trace, before = decoded.trace, decoded.before
    comparable = trace != before and before.steps[:step] == trace.steps[:step]
    was = dict(before.candidates[step]) if comparable and step < len(before.steps) else {}
    return [
        tag(
            "span",
            tag("b", spelled(run, token)),
            f" {chance(now)}" + (f", was {chance(was[token])}" if token in was else ""),
            kind="badge gray",
        )
        for token, now in trace.candidates[step]
    ]
