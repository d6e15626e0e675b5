"""One decoding as plain data."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from agmodel import writer
from agmodel.arguments import as_array, as_links, as_tokens
from agmodel.charts.export import map_file, map_format
from agmodel.charts.heatmap import AllHeads, Heatmap, Row
from agmodel.charts.viewer import in_notebook
from agmodel.errors import InputError, unknown
from agmodel.links import START, STOP, Links, links_at, unread_positions
from agmodel.paths import expanded

Ending = Literal["stopped", "capped", "length-given"]


class Hypothesis(NamedTuple):
    text: str
    log_probability: float


def first_difference(output: list[str], answer: list[str]) -> int | None:
    """Return the first place at which the two differ, or None if they are equal."""
    if output == answer:
        return None
    pairs = list(zip(output, answer, strict=False))
    return next((step for step, (a, b) in enumerate(pairs) if a != b), len(pairs))


@dataclass(frozen=True)
class Trace:
    """What a model read, where it looked and what it wrote. It takes arrays and tensors too."""

    source: list[str]
    """The input, with the end marker."""
    output: list[str]
    """What was written, without the stop token."""
    attention: list[list[float]]
    """A row for each step, the stop step too; a column for each source position."""
    ending: Ending = "stopped"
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
    log_probability: float | None = None
    """The natural logarithm of the model's probability of all the steps."""
    hypotheses: list[Hypothesis] = field(default_factory=list)
    """If they were asked for, the likeliest outputs, best first."""
    self_attention: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """For "source" and "output", an array of layer × head × token × token, if the model has any."""
    prompt: int | None = None
    """For a language model, the prompt's length. `source` then goes on with what was written."""
    by_position: bool = field(default=False, repr=False)
    """Whether the map compares output and answer place by place, rather than by edits."""

    def __post_init__(self) -> None:
        fields = vars(self)  # since it is frozen
        fields["source"] = as_tokens(self.source, "The source")
        fields["output"] = as_tokens(self.output, "The output")
        fields["text"] = self.text or " ".join(self.output)
        sizes = {"step": len(self.steps), "source": len(self.source)}
        fields["attention"] = as_array(self.attention, "The attention", **sizes).tolist()
        fields["heads"] = (
            as_array(self.heads, "The heads' attention", layer=None, head=None, **sizes).tolist()
            if len(self.heads)
            else [[self.attention]]
        )

    @property
    def input(self) -> tuple[str, ...]:
        return tuple(self.source[: -1 if self.prompt is None else self.prompt])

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

    @property
    def unread(self) -> list[int]:
        """The source positions that the answer links to, and that no step looked at."""
        looks = map(self.looked_at, range(len(self.steps)))
        return unread_positions(self.guidance, looks, len(self.input))

    def heatmap(self) -> Heatmap:
        rows = []
        for step, (wrote, weights) in enumerate(zip(self.steps, self.attention, strict=True)):
            guided = links_at(self.guidance, step)
            rows.append(Row(step, wrote, wrote, weights, guided, step in self.forced))
        # The marks explain a failure. Where each step has its own column, the outlines already do.
        marks_unread = self.correct is False and not self.by_position and self.prompt is None
        heatmap = Heatmap(
            self.source,
            rows,
            range(len(self.source)),
            self.inferred,
            unread=self.unread if marks_unread else (),
            by_position=self.by_position,
            prompt=self.prompt,
        )
        if self.answer is None:
            return heatmap
        return heatmap.compared_with(self.answer, self.guidance, self.ending == "stopped")

    def within(self, side: str) -> "Trace":
        """Return the self-attention of "source" or "output" as a trace of its own."""
        if not self.self_attention:
            raise InputError("This trace has no self-attention. Only Transformers have any.")
        if side not in self.self_attention:
            raise unknown("side", side, self.self_attention)
        if side == "source":
            tokens = self.source[: self.prompt]
            return show(tokens, tokens, self.self_attention[side])
        return show([START, *self.steps[:-1]], self.steps, self.self_attention[side])

    def as_file(self, name: str | Path) -> bytes:
        """Return the map in the format that the name ends in."""
        return map_file(self._standing_alone(), map_format(name))

    def save(self, path: str | Path) -> None:
        """Write the map as .html, which works offline, or as .svg, .png, .pdf or .csv.

        A file of that name is replaced, but only by a whole one.
        """
        path = expanded(path)
        writer.check_outputs([path], overwrite=True)
        writer.write(path, self.as_file(path))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """Return the viewer for a notebook, and a picture for one that is shown without scripts."""
        forms = {"text/html": in_notebook(self._standing_alone())}
        with suppress(InputError):  # the viewer does not need the picture converter
            forms["image/svg+xml"] = self.as_file("map.svg").decode()
        return forms

    def _standing_alone(self) -> Heatmap:
        heatmap = self.heatmap().with_text(self.text, self.output, self.answer)
        several = len(self.heads) * len(self.heads[0]) > 1
        return replace(heatmap, heads=AllHeads(self.heads)) if several else heatmap


def show(source: Any, output: Any, attention: Any, links: Any = None) -> Trace:
    """Any model's attention, as [step, source] or [layer, head, step, source], ready to view.

    There is a step for each output token. `links` are (source, output) positions, counted from 0.
    """
    source = as_tokens(source, "The source")
    output = as_tokens(output, "The output")
    if not (source and output):
        raise InputError("The source and the output each need at least one token.")
    weights = as_array(attention, "The attention")
    between: dict[str, int | None] = {"layer": None, "head": None} if weights.ndim > 2 else {}
    heads = as_array(weights, "The attention", **between, step=len(output), source=len(source))
    if not ((heads >= 0) & (heads <= 1.001)).all():
        raise InputError(
            "The attention must be weights from 0 to 1: no scores, logarithms or NaN, and taken "
            "without dropout."
        )
    by_head: Any = np.array(heads, ndmin=4)
    guidance = None if links is None else as_links(links, len(source), len(output))
    mean = by_head.mean((0, 1))
    return Trace(source, output, mean, "length-given", guidance=guidance, heads=by_head)
