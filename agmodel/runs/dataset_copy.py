"""The form in which a run folder keeps its rows: JSON Lines of tokens, with nothing to guess."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from pydantic import BaseModel, ConfigDict

from agmodel.data.example import Example, Tokens, format_guidance, parse_guidance
from agmodel.errors import InputError
from agmodel.links import Links


class _Line(BaseModel):
    model_config = ConfigDict(strict=True)

    source: Tokens
    target: Tokens
    guidance: Links | str


def dump_examples(examples: Iterable[Example]) -> str:
    """Return the rows as JSON Lines."""
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    lines = []
    for source, target, links in examples:
        guidance = _stored_guidance(links, len(source), len(target))
        lines.append(encode({"source": source, "target": target, "guidance": guidance}) + "\n")
    return "".join(lines)


def load_examples(text: str) -> list[Example]:
    """Return the rows that `dump_examples` wrote. Any other text raises a ValueError."""
    return [_example(_Line.model_validate_json(line)) for line in text.split("\n") if line]


def _example(line: _Line) -> Example:
    source, target = line.source, line.target
    if isinstance(line.guidance, str):
        return Example(source, target, parse_guidance(line.guidance, len(source), len(target)))
    if not all(0 <= position <= len(source) for step in line.guidance for position in step):
        raise ValueError("guidance points outside its source")
    return Example(source, target, line.guidance)


@lru_cache(maxsize=4096)
def _stored_guidance(guidance: Links | None, source_length: int, target_length: int) -> Links | str:
    """Return the links as a data file has them, or as lists if that would lose something."""
    text = format_guidance(guidance)
    with suppress(InputError):
        if parse_guidance(text, source_length, target_length) == guidance:
            return text
    return guidance or ()
