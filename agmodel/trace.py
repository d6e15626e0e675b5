"""One decoding as plain data."""

from dataclasses import dataclass, field
from typing import Any, Literal

from agmodel.charts.heatmap import Heatmap, Row
from agmodel.charts.heatmap_picture import picture
from agmodel.links import STOP, Links, links_at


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
    text: str = ""
    """The output as text: words with spaces between them, or characters joined."""
    heads: list[list[list[list[float]]]] = field(default_factory=list, repr=False)
    """Attention as layer × head × step × source. `attention` is the mean of the chosen heads."""
    inferred: bool = False
    """Whether the guidance was inferred from the pairs, and so may be wrong."""
    notes: list[str] = field(default_factory=list)
    """What a reader should know, such as that training never saw one of the tokens."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", self.text or " ".join(self.output))
        object.__setattr__(self, "heads", self.heads or [[self.attention]])

    @property
    def capped(self) -> bool:
        return self.ending == "capped"

    @property
    def correct(self) -> bool | None:
        return None if self.answer is None else self.first_error is None

    @property
    def steps(self) -> list[str]:
        """What each row of `attention` wrote."""
        return self.output + ([STOP] if self.ending == "stopped" else [])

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

    def heatmap(self) -> Heatmap:
        steps = enumerate(zip(self.steps, self.expected, self.attention, strict=True))
        forced = set(self.forced)
        rows = [Row(step, *row, self.guided_to(step), step in forced) for step, row in steps]
        return Heatmap(self.source, rows, range(len(self.source)), self.inferred)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"image/svg+xml": picture(self.heatmap(), "svg").decode()}
