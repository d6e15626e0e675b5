"""Choosing among a run's attention heads. A URL has `heads=RUN:1.0,1.2`; without RUN, for all."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from agmodel.analysis.inputs import typed
from agmodel.analysis.inspection import Options, trace_of
from agmodel.analysis.labels import group_label
from agmodel.charts.head_grid import beside_heads, chooser, choosing, name
from agmodel.charts.heatmap import AllHeads
from agmodel.charts.heatmap_html import heatmap_html
from agmodel.charts.markup import joined, tag
from agmodel.data.example import Example
from agmodel.heads import findings
from agmodel.runs.catalog import Group
from agmodel.steering import Steering
from agmodel.ui import choices, decodings, url_state
from agmodel.ui.decodings import Decoded, View
from agmodel.ui.side_by_side import Panel

EVERY_RUN = ""


def with_heads(group: Group, example: Example, steering: Steering, options: Options) -> Steering:
    """An imported model's usual heads blur into one another, so it opens on one that tracks."""
    run, asked = group.first, _asked()
    names = asked.get(group.key, asked.get(EVERY_RUN, "") if findings.has_several(run) else "")
    heads = _found(group, names, findings.shape(run))
    if not heads and run.record.imported and steering == Steering():
        trace = trace_of(run, example, steering, options)
        # Among written tokens, the best tracker is a head that only looks at the one before.
        heads = (findings.best_tracker(trace),) if trace.prompt is None else ()
    return replace(steering, heads=() if list(heads) == findings.usual(run) else heads)


def keep(decoded: Mapping[Group, Decoded]) -> None:
    """Name the heads on show in the URL, so that what comes next acts on those."""
    for group, each in decoded.items():
        if group.first.record.imported and each.steering.heads:
            choose(group.key, ",".join(name(*head) for head in each.steering.heads))


def choose(run: str, names: str) -> None:
    """With no names, the run goes back to its usual heads."""
    asked = _asked() | {run: names}
    if not names and EVERY_RUN not in asked:
        del asked[run]
    written = [f"{key}:{each}" if key else each for key, each in asked.items()]
    choices.HEADS.set(written or None)


def notice_if_unused(several: Sequence[Group]) -> None:
    if _asked().get(EVERY_RUN) and not several:
        url_state.notice("This link chooses heads, but these models have one each.")


def with_offers(panel: Panel, group: Group, decoded: Decoded) -> Panel:
    """If the edits change nothing in the chosen heads, it offers those in which they would."""
    run, (example, steering, options, trace, before) = group.first, decoded
    idle = steering.edits and trace.output == before.output and not options.target
    if not (idle and findings.has_several(run)):
        return panel
    acting = findings.where_edits_act(run, example, steering, options, tuple(trace.output))
    buttons = [chooser(heads, (), label) for label, heads in acting.items()]
    words = "The edit would act in: " if buttons else "The edit would act in no whole layer either."
    return panel._replace(
        head=joined([panel.head, choosing(group.key, tag("span", words), *buttons)])
    )


def self_attention(group: Group, color: str, decoded: Decoded, side: str, view: View) -> Panel:
    """Its heads are other heads than those that edits act on, and are chosen apart."""
    if view.hidden and side == "output":
        return decodings.refusal(group, color, "Its output is hidden.")
    if side not in decoded.trace.self_attention:
        return decodings.refusal(group, color, "It has no self-attention to show here.")
    key, weights = f"{group.key}/{side}", decoded.trace.self_attention[side]
    heads = _found(group, _asked().get(key, ""), weights.shape[:2])
    heads = heads or tuple(np.ndindex(weights.shape[:2]))
    shown = findings.mean_of(heads, *weights.shape[:2])
    trace = replace(decoded.trace.within(side), attention=np.mean([weights[h] for h in heads], 0))
    heatmap = replace(trace.heatmap(), output=(), heads=AllHeads(weights, shown, heads))
    body = heatmap_html(heatmap)
    body = beside_heads(body, heatmap, key) if view.all_heads else body
    captions = [str(typed(group.first, decoded.example.source)), f"Self-attention of the {side}"]
    return Panel(group_label(group), color, tag("span", shown), heatmap, captions, body)


def legend(groups: Sequence[Group]) -> str:
    guided = any(findings.guided(group.first) for group in groups)
    stars = ", and ★ marks guided heads" if guided else ""
    return (
        f"The small maps are heads, named layer.head{stars}. Click one, or a layer, to make it the "
        "large map. Edits and the oracle act on the framed heads alone."
    )


def _asked() -> dict[str, str]:
    parts = (value.rpartition(":") for value in choices.HEADS.values or ())
    return {run: names for run, _, names in parts}


def _found(group: Group, text: str, shape: tuple[int, int]) -> tuple[tuple[int, int], ...]:
    """The page says which of these names are not there."""
    offered = {name(layer, head): (layer, head) for layer, head in np.ndindex(shape)}
    names = re.findall(r"[^\s,]+", text)
    found = sorted({offered[each] for each in names if each in offered})
    if missing := [each for each in names if each not in offered]:
        shown, last = "rest are" if found else "default is", list(offered)[-1]
        url_state.notice(
            f"{group_label(group)} has no head {', '.join(missing)[:80]}, so the {shown} shown. "
            + (f"Its heads go from 0.0 to {last}." if len(offered) > 1 else "It has one head.")
        )
    return tuple(found)
