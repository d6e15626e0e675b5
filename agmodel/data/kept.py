"""The form in which a run folder keeps its rows: JSON Lines of tokens, with nothing to guess."""

import json
from collections.abc import Iterable
from functools import lru_cache

from pydantic import BaseModel, ConfigDict

from agmodel.data.example import Example, Tokens, parse_guidance
from agmodel.links import Links


class _Line(BaseModel):
    """Run format 1 wrote all three as text, with spaces between tokens."""

    model_config = ConfigDict(strict=True)

    source: Tokens | str
    target: Tokens | str
    guidance: Links | str | None


def dump_examples(examples: Iterable[Example]) -> str:
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    return "".join(encode(example._asdict()) + "\n" for example in examples)


def load_examples(text: str) -> list[Example]:
    """Raises ValueError if the text is not what `dump_examples` or run format 1 wrote."""
    return [_example(_Line.model_validate_json(line)) for line in text.split("\n") if line]


def _example(line: _Line) -> Example:
    source, target = (
        tuple(side.split()) if isinstance(side, str) else side
        for side in (line.source, line.target)
    )
    if isinstance(line.guidance, str):
        return Example(source, target, parse_guidance(line.guidance, len(source), len(target)))
    return Example(source, target, line.guidance and _fitting(line.guidance, len(source)))


@lru_cache(maxsize=4096)  # rows share a few patterns, so they can share the tuples too
def _fitting(guidance: Links, source_length: int) -> Links:
    if not all(0 <= position <= source_length for step in guidance for position in step):
        raise ValueError("guidance points outside its source")
    return guidance
