"""One decoding as plain data, and the ways in which its attention can be steered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from agmodel.errors import InputError

END = "<end>"  # how the source's end marker is shown
STOP = "<stop>"  # how the stop step is shown

Links = tuple[tuple[int, ...], ...]
"""For each step, the source positions that share its attention; none leaves the step free."""

Control = Literal["own", "oracle", "uniform", "shifted"]
CONTROLS: tuple[Control, ...] = ("own", "oracle", "uniform", "shifted")
Attend = str | Mapping[int, int] | Sequence[str | Mapping[int, int]]


@dataclass(frozen=True)
class Steering:
    """Attention given from outside: a control for all steps, and edits on top of it."""

    control: Control = "own"
    edits: tuple[tuple[int, int], ...] = ()  # (step, position); the last edit of a step wins

    @classmethod
    def of(cls, oracle: bool = False, attend: Attend | None = None) -> "Steering":
        control: Control = "oracle" if oracle else "own"
        edits: list[tuple[int, int]] = []
        for layer in attend if isinstance(attend, list | tuple) else [attend or {}]:
            if isinstance(layer, Mapping):
                edits += layer.items()
            elif layer in CONTROLS:
                control = layer
            else:
                raise InputError(
                    "attend takes {step: position}, 'uniform', 'shifted' or a list of these, "
                    f"not {layer!r}."
                )
        return cls(control, tuple(edits))

    @property
    def needs_guidance(self) -> bool:
        return self.control in ("oracle", "shifted")

    def links(self, guidance: Links | None, positions: int, steps: int) -> Links:
        """The rows to give a decoding of `steps` steps over `positions` source positions."""
        rows: list[tuple[int, ...]] = []
        if self.control == "uniform":
            rows = [tuple(range(positions))] * steps
        elif self.needs_guidance:
            shift = self.control == "shifted"
            rows = [tuple((p + shift) % positions for p in row) for row in guidance or ()]
        for step, position in self.edits:
            rows += [()] * (step + 1 - len(rows))
            rows[step] = (position,)
        return tuple(rows)


def links_at(links: Links | None, step: int) -> tuple[int, ...]:
    return links[step] if links and step < len(links) else ()


def first_difference(output: list[str], answer: list[str]) -> int | None:
    if output == answer:
        return None
    pairs = list(zip(output, answer, strict=False))
    return next((step for step, (a, b) in enumerate(pairs) if a != b), len(pairs))


@dataclass(frozen=True)
class Trace:
    """What a model read, where it looked and what it wrote."""

    source: list[str]
    """The input, with the end marker."""
    output: list[str]
    """What was written, without the stop token."""
    attention: list[list[float]]
    """A row for each step, the stop step too; a column for each source position."""
    ending: Literal["stopped", "capped", "length-given"] = "stopped"
    """The model stopped by itself, ran into the cap, or was told how much to write."""
    answer: list[str] | None = None
    """The right output, where known. Of several right ones, the nearest."""
    guidance: Links | None = None
    """Where each step should look, where known."""
    forced: list[int] = field(default_factory=list)
    """The steps whose attention was given from outside."""
    candidates: list[list[tuple[str, float]]] = field(default_factory=list, repr=False)
    """For each step, the likeliest outputs and their probabilities."""

    @property
    def capped(self) -> bool:
        return self.ending == "capped"

    @property
    def correct(self) -> bool | None:
        return None if self.answer is None else self.first_error is None

    @property
    def steps(self) -> list[str]:
        """What each row of `attention` wrote."""
        return self.output + [STOP] * (self.ending == "stopped")

    @property
    def expected(self) -> list[str]:
        """What each row should have written; what it did write, where that is not known."""
        if self.answer is None:
            return self.steps
        return [*self.answer, STOP, *["nothing"] * len(self.steps)][: len(self.steps)]

    @property
    def first_error(self) -> int | None:
        """The first step that wrote something other than the answer's token or its stop."""
        if self.answer is None:
            return None
        if self.capped and self.output == self.answer:
            return len(self.output)
        return first_difference(self.output, self.answer)

    def looked_at(self, step: int) -> int:
        row = self.attention[step]
        return row.index(max(row))

    def guided_to(self, step: int) -> tuple[int, ...]:
        return links_at(self.guidance, step)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from agmodel.charts.export import to_svg
        from agmodel.charts.heatmap import heatmap

        return {"image/svg+xml": to_svg(heatmap(self))}
