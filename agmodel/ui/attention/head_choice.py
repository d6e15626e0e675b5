"""Choosing among a run's attention heads. A URL has `heads=RUN:1.0,1.2`; without RUN, for all."""

import re
from collections.abc import Sequence

import numpy as np

from agmodel.analysis.labels import group_label
from agmodel.charts.head_grid import name
from agmodel.heads import findings
from agmodel.runs.catalog import Group
from agmodel.ui import choices, url_state

EVERY_RUN = ""


def chosen(group: Group) -> tuple[tuple[int, int], ...]:
    """None, for the run's usual heads. The page says which of those asked for are not there."""
    asked = _asked()
    own = asked.get(
        group.key, asked.get(EVERY_RUN, "") if findings.has_several(group.first) else ""
    )
    (layers, width), names = findings.shape(group.first), re.findall(r"[^\s,]+", own)
    offered = {name(*head): head for head in np.ndindex(layers, width)}
    found = sorted({offered[each] for each in names if each in offered})
    if missing := [each for each in names if each not in offered]:
        last, shown = name(layers - 1, width - 1), "rest are" if found else "default is"
        url_state.notice(
            f"{group_label(group)} has no head {', '.join(missing)[:80]}, so the {shown} shown. "
            + (f"Its heads go from 0.0 to {last}." if len(offered) > 1 else "It has one head.")
        )
    return () if found == findings.usual(group.first) else tuple((a, b) for a, b in found)


def choose(run: str, names: str) -> None:
    """With no names, the run goes back to its usual heads."""
    asked = _asked() | {run: names}
    if not names and EVERY_RUN not in asked:
        del asked[run]
    written = [f"{key}:{each}" if key else each for key, each in asked.items()]
    choices.HEADS.set(written or None)


def _asked() -> dict[str, str]:
    parts = (value.rpartition(":") for value in choices.HEADS.values or ())
    return {run: names for run, _, names in parts}


def notice_if_unused(several: Sequence[Group]) -> None:
    if _asked().get(EVERY_RUN) and not several:
        url_state.notice("This link chooses heads, but these models have one each.")


def legend(groups: Sequence[Group]) -> str:
    if not groups:
        return ""
    guided = any(findings.guided(group.first) for group in groups)
    stars = ", and ★ marks guided heads" if guided else ""
    return (
        f"The small maps are heads, named layer.head{stars}. Click one, or a layer, to make it the "
        "large map. Edits, the oracle and its controls act on the framed heads alone."
    )
