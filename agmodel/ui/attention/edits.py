"""Edits of attention. The URL lists every click in order, so that each can be undone."""

import re
from collections.abc import Mapping, Sequence

from agmodel.charts.markup import Html, tag
from agmodel.data.example import Example, Tokens
from agmodel.runs.catalog import Group
from agmodel.ui import choices


def current() -> tuple[tuple[int, int], ...]:
    """Each edited step and the position of its last click, with the latest edit last."""
    clicks = _clicks()
    latest = {step: (order, position) for order, (step, position) in enumerate(clicks)}
    return tuple(clicks[order] for order, _ in sorted(latest.values()))


def edited_source(examples: Mapping[Group, Example]) -> Tokens | None:
    """Edits count these tokens, and so act only on runs that split the input in this way."""
    group = _edited_run(examples)
    return examples[group].source if group else None


def add(examples: Mapping[Group, Example], group: Group, step: int, position: int) -> None:
    if (edited := _edited_run(examples)) and examples[group].source != examples[edited].source:
        choices.EDITED_RUN.set(group.key, was=edited.key)
    if (step, position) not in current():
        _keep([*_clicks(), (step, position)])


def blocked() -> tuple[int, ...]:
    return tuple(dict.fromkeys(map(int, re.findall(r"\d{1,6}", choices.BLOCK.text or ""))))


def toggle_block(positions: Sequence[int]) -> None:
    """Of all the pieces of a word."""
    others = [position for position in blocked() if position not in positions]
    added = [] if set(positions) <= set(blocked()) else positions
    choices.BLOCK.set(",".join(map(str, [*others, *added])) or None)


def take_back(action: str) -> None:
    if action == "Undo" and blocked() and (choices.BLOCKING.is_on() or not _clicks()):
        toggle_block(blocked()[-1:])
    elif action == "Undo":
        _keep(_clicks()[:-1])
    else:
        _keep([])
        choices.BLOCK.set(None)


def tools(blocking: bool) -> list[Html]:
    disabled = None if _clicks() or blocked() else ""
    buttons = (tag("button", a, data_action=a, disabled=disabled) for a in ("Undo", "Reset"))
    effect = "keep all heads from looking there" if blocking else "make that step look there"
    return [tag("span", f"Click a cell to {effect}", kind="hint"), *buttons]


def _edited_run(examples: Mapping[Group, Example]) -> Group | None:
    named = (group for group in examples if group.key == choices.EDITED_RUN.text)
    return next(named, next(iter(examples), None))


def _clicks() -> list[tuple[int, int]]:
    pairs = re.findall(r"(\d{1,6})-(\d{1,6})", choices.EDITS.text or "")
    return [(int(step), int(position)) for step, position in pairs]


def _keep(clicks: Sequence[tuple[int, int]]) -> None:
    choices.EDITS.set(",".join(f"{step}-{position}" for step, position in clicks) or None)
