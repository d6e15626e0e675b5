"""Choosing among a run's attention heads. A URL has `heads=RUN:1.0,1.2`; without RUN, for all."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from agmodel.analysis import run_heads
from agmodel.analysis.inputs import typed
from agmodel.analysis.inspection import Options, trace_of
from agmodel.analysis.labels import model_label
from agmodel.charts.head_grid import beside_heads, chooser, choosing, name
from agmodel.charts.heatmap import AllHeads
from agmodel.charts.heatmap_html import heatmap_html
from agmodel.charts.markup import joined, tag
from agmodel.data.example import Example
from agmodel.progress import Progress
from agmodel.runs.catalog import ModelRuns
from agmodel.steering import Steering
from agmodel.ui import choices, decodings, url_state
from agmodel.ui.decodings import Decoded, PanelOptions
from agmodel.ui.side_by_side import Panel

EVERY_RUN = ""


def with_heads(
    model: ModelRuns, example: Example, steering: Steering, options: Options, progress: Progress
) -> Steering:
    """Return the steering with the heads that the URL chooses for this model.

    An imported model's default heads blur into one another. So until heads are chosen or anything
    is steered, an imported encoder-decoder opens on the head whose attention moves most.
    """
    run = model.first
    asked = _head_names_in_url()
    for_every_run = asked.get(EVERY_RUN, "") if run_heads.has_several(run) else ""
    heads = _parse_heads(model, asked.get(model.key, for_every_run), run_heads.shape(run))
    has_chosen = model.key in asked or EVERY_RUN in asked
    if not has_chosen and run.record.imported and steering == Steering():
        trace = trace_of(run, example, steering, options, progress)
        # Among written tokens, the best tracker is a head that only looks at the one before.
        heads = (run_heads.best_tracker(trace),) if trace.prompt is None else ()
    return replace(steering, heads=() if list(heads) == run_heads.default(run) else heads)


def keep(decoded: Mapping[ModelRuns, Decoded]) -> None:
    """Write the heads that each imported model shows into the URL, so later clicks act on them."""
    for model, each in decoded.items():
        if model.first.record.imported and each.steering.heads:
            choose(model.key, ",".join(name(*head) for head in each.steering.heads))


def choose(run: str, names: str, models: Sequence[ModelRuns] = ()) -> None:
    """Put these heads of a run in the URL. With no names, it goes back to its default heads."""
    asked = _head_names_in_url() | {run: names}
    # An imported model that the URL does not name would go back to the head that it opened on.
    is_imported = any(model.key == run and model.first.record.imported for model in models)
    if not (names or is_imported or EVERY_RUN in asked):
        del asked[run]
    written = [f"{key}:{each}" if key else each for key, each in asked.items()]
    choices.HEADS.set(written or None)


def notice_if_unused(several: Sequence[ModelRuns]) -> None:
    if _head_names_in_url().get(EVERY_RUN) and not several:
        url_state.notice("This link chooses heads, but these models have one each.")


def with_offers(panel: Panel, model: ModelRuns, decoded: Decoded) -> Panel:
    """Return the panel, with buttons for other heads if edits change nothing in the chosen ones."""
    run = model.first
    example, steering, options, trace, before = decoded
    idle = steering.edits and trace.output == before.output and not options.target
    if not (idle and run_heads.has_several(run)):
        return panel
    acting = run_heads.where_edits_act(run, example, steering, options, tuple(trace.output))
    buttons = [chooser(heads, (), label) for label, heads in acting.items()]
    words = "The edit would act in: " if buttons else "The edit would act in no whole layer either."
    offer = choosing(model.key, tag("span", words), *buttons)
    return panel._replace(head=joined([panel.head, offer]))


def self_attention(
    model: ModelRuns, color: str, decoded: Decoded, side: str, view: PanelOptions
) -> Panel:
    """Return the panel of the self-attention within `side`, which is "source" or "output".

    The map is the mean of the heads that the URL names for this side, or else of all heads. That
    choice is separate from the choice of heads for attention to the input.
    """
    if view.hidden and side == "output":
        return decodings.refusal(model, color, "Its output is hidden.")
    if side not in decoded.trace.self_attention:
        return decodings.refusal(model, color, "It has no self-attention to show here.")
    key = f"{model.key}/{side}"
    weights = decoded.trace.self_attention[side]
    shape = weights.shape[:2]  # the weights are [layer, head, token, token]
    names = _head_names_in_url().get(key, "")
    heads = _parse_heads(model, names, shape) or tuple(np.ndindex(shape))
    caption = run_heads.mean_caption(heads, *shape)
    mean = np.mean([weights[head] for head in heads], axis=0)
    trace = replace(decoded.trace.within(side), attention=mean)
    heatmap = replace(trace.heatmap(), output=(), heads=AllHeads(weights, caption, heads))
    body = heatmap_html(heatmap)
    if view.all_heads:
        body = beside_heads(body, heatmap, key)
    captions = [str(typed(model.first, decoded.example.source)), f"Self-attention of the {side}"]
    return Panel(model_label(model), color, tag("span", caption), heatmap, captions, body)


def legend(models: Sequence[ModelRuns]) -> str:
    guided = any(run_heads.guided(model.first) for model in models)
    stars = ", and ★ marks guided heads" if guided else ""
    return (
        f"The small maps are heads, named layer.head{stars}. Click one, or a layer, to make it the "
        "large map. Edits and the oracle act on the framed heads alone."
    )


def _head_names_in_url() -> dict[str, str]:
    """Return the names of heads that the URL has, by run."""
    parts = (value.rpartition(":") for value in choices.HEADS.values or ())
    return {run: names for run, _, names in parts}


def _parse_heads(
    model: ModelRuns, text: str, shape: tuple[int, int]
) -> tuple[tuple[int, int], ...]:
    """Return the (layer, head) pairs that a text such as "1.0,1.2" names.

    `shape` is the number of layers and of heads in each. The page gets a notice of any name that
    the model does not have.
    """
    offered = {name(layer, head): (layer, head) for layer, head in np.ndindex(shape)}
    names = re.findall(r"[^\s,]+", text)
    found = sorted({offered[each] for each in names if each in offered})
    if missing := [each for each in names if each not in offered]:
        shown = "rest are" if found else "default is"
        last = list(offered)[-1]
        url_state.notice(
            f"{model_label(model)} has no head {', '.join(missing)[:80]}, so the {shown} shown. "
            + (f"Its heads go from 0.0 to {last}." if len(offered) > 1 else "It has one head.")
        )
    return tuple(found)
