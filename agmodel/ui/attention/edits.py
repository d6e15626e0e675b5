"""Edits of attention. The URL lists every click in order, so that each can be undone."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain

from agmodel.charts.markup import Html, tag
from agmodel.data.example import Example, Tokens
from agmodel.runs.catalog import ModelRuns
from agmodel.ui import choices


def current() -> tuple[tuple[int, int], ...]:
    """Return each edited step and the position of its last click, with the latest edit last."""
    positions: dict[int, int] = {}
    for step, position in _clicks():
        positions.pop(step, None)  # so that it moves to the end
        positions[step] = position
    return tuple(positions.items())


def edited_source(examples: Mapping[ModelRuns, Example]) -> Tokens | None:
    """Return the tokens that the edits count. They act only on runs that split the input so."""
    model = _edited_run(examples)
    return examples[model].source if model else None


def add(examples: Mapping[ModelRuns, Example], model: ModelRuns, step: int, position: int) -> None:
    """Record a click on a cell of this model's map."""
    edited = _edited_run(examples)
    if edited and examples[model].source != examples[edited].source:
        choices.EDITED_RUN.set(model.key, was=edited.key)
    if (step, position) not in current():
        _keep([*_clicks(), (step, position)])


def blocked_words() -> list[list[int]]:
    """Return the positions that each click has blocked. The URL has them as `1,4-5-6`."""
    clicks = (choices.BLOCK.text or "").split(",")
    words = [list(map(int, re.findall(r"\d{1,6}", click))) for click in clicks]
    return [word for word in words if word]


def blocked() -> tuple[int, ...]:
    return tuple(dict.fromkeys(chain(*blocked_words())))


def toggle_block(positions: Sequence[int]) -> None:
    """Block all the pieces of a word or, if they are blocked, free them."""
    words = []
    for word in blocked_words():
        words.append([position for position in word if position not in positions])
    if not set(positions) <= set(blocked()):
        words.append(list(positions))
    _keep_blocked(words)


def take_back(action: str) -> None:
    """Take back the last click for "Undo", and all of them for "Reset".

    Undo takes back a block if blocking is on or no edit is left, and otherwise an edit.
    """
    if action == "Undo" and blocked() and (choices.BLOCKING.is_on() or not _clicks()):
        _keep_blocked(blocked_words()[:-1])
    elif action == "Undo":
        _keep(_clicks()[:-1])
    else:
        _keep([])
        choices.BLOCK.set(None)


def tools(blocking: bool) -> list[Html]:
    """Return the hint on what a click does, and the buttons that take clicks back."""
    disabled = None if _clicks() or blocked() else ""
    buttons = [
        tag("button", action, data_action=action, disabled=disabled) for action in ("Undo", "Reset")
    ]
    effect = "keep all heads from looking there" if blocking else "make that step look there"
    return [tag("span", f"Click a cell to {effect}", kind="hint"), *buttons]


def _edited_run(examples: Mapping[ModelRuns, Example]) -> ModelRuns | None:
    named = (model for model in examples if model.key == choices.EDITED_RUN.text)
    return next(named, next(iter(examples), None))


def _clicks() -> list[tuple[int, int]]:
    pairs = re.findall(r"(\d{1,6})-(\d{1,6})", choices.EDITS.text or "")
    return [(int(step), int(position)) for step, position in pairs]


def _keep(clicks: Sequence[tuple[int, int]]) -> None:
    choices.EDITS.set(",".join(f"{step}-{position}" for step, position in clicks) or None)


def _keep_blocked(words: Sequence[Sequence[int]]) -> None:
    clicks = ["-".join(map(str, word)) for word in words if word]
    choices.BLOCK.set(",".join(clicks) or None)
