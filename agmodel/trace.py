"""One decoding as plain data."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from agmodel import writer
from agmodel.arguments import as_array, as_heads, as_links, as_tokens, only_row
from agmodel.charts.causal_heatmap import CausalHeatmap
from agmodel.charts.export import map_file, map_format
from agmodel.charts.heatmap import AllHeads, Heatmap, Row
from agmodel.charts.viewer import in_notebook
from agmodel.errors import InputError, unknown
from agmodel.links import END, START, STOP, Links, links_at, unread_positions
from agmodel.paths import expanded

Ending = Literal["stopped", "capped", "length-given"]


class Hypothesis(NamedTuple):
    """One of the likeliest outputs, with its score."""

    text: str
    log_probability: float


def first_difference(output: list[str], answer: list[str]) -> int | None:
    """Return the first place at which the two differ, or None if they are equal."""
    if output == answer:
        return None
    for step, (written, wanted) in enumerate(zip(output, answer, strict=False)):
        if written != wanted:
            return step
    return min(len(output), len(answer))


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
    labels: dict[str, list[str]] = field(default_factory=dict, repr=False, compare=False)
    """How maps spell the tokens of "source", "output" and "answer", if those are not text."""

    def __post_init__(self) -> None:
        fields = vars(self)  # since it is frozen
        fields["source"] = as_tokens(self.source, "The source")
        fields["output"] = as_tokens(self.output, "The output")
        fields["text"] = self.text or " ".join(self.output)
        sizes = {"step": len(self.steps), "source": len(self.source)}
        fields["attention"] = as_array(self.attention, "The attention", **sizes).tolist()
        if len(self.heads):
            heads = as_array(self.heads, "The heads' attention", layer=None, head=None, **sizes)
            fields["heads"] = heads.tolist()
        else:
            fields["heads"] = [[self.attention]]

    @property
    def input(self) -> tuple[str, ...]:
        """The tokens that were read, without the end marker."""
        if self.prompt is not None:
            return tuple(self.source[: self.prompt])
        has_marker = self.source[-1] == END
        return tuple(self.source[:-1] if has_marker else self.source)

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
        """Return the source position that has a step's largest weight."""
        row = self.attention[step]
        return row.index(max(row))

    @property
    def unread(self) -> list[int]:
        """The source positions that the answer links to, and that no step looked at."""
        looks = map(self.looked_at, range(len(self.steps)))
        return unread_positions(self.guidance, looks, len(self.input))

    def heatmap(self) -> Heatmap:
        """Return what a map of this trace shows."""
        rows = []
        steps = zip(self._step_labels(), self.attention, strict=True)
        for step, (wrote, weights) in enumerate(steps):
            guided = links_at(self.guidance, step)
            rows.append(Row(step, wrote, wrote, weights, guided, step in self.forced))
        # The marks explain a failure. Where each step has its own column, the outlines already do.
        marks_unread = self.correct is False and not self.by_position and self.prompt is None
        kind = Heatmap if self.prompt is None else partial(CausalHeatmap, prompt=self.prompt)
        heatmap = kind(
            self.labels.get("source", self.source),
            rows,
            range(len(self.source)),
            self.inferred,
            unread=self.unread if marks_unread else (),
            by_position=self.by_position,
        )
        if self.answer is None:
            return heatmap
        answer = self.labels.get("answer", self.answer)
        return heatmap.compared_with(answer, self.guidance, self.ending == "stopped")

    def within(self, side: str) -> "Trace":
        """Return the self-attention of "source" or "output" as a trace of its own."""
        if not self.self_attention:
            raise InputError("This trace has no self-attention. Only Transformers have any.")
        if side not in self.self_attention:
            raise unknown("side", side, self.self_attention)
        if side == "source":
            tokens = self.labels.get("source", self.source)[: self.prompt]
            return show(tokens, tokens, self.self_attention[side])
        steps = self._step_labels()
        return show([START, *steps[:-1]], steps, self.self_attention[side])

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

    def _step_labels(self) -> list[str]:
        stop = self.steps[len(self.output) :]
        return self.labels.get("output", self.output) + stop

    def _standing_alone(self) -> Heatmap:
        """Return the map for a file or a notebook, with the output as text and every head."""
        heatmap = self.heatmap().with_text(self.text, self.output, self.answer)
        several = len(self.heads) * len(self.heads[0]) > 1
        return replace(heatmap, heads=AllHeads(self.heads)) if several else heatmap


def show(source: Any, output: Any, attention: Any, links: Any = None) -> Trace:
    """Return any model's attention on one input as a trace, ready to view.

    `attention` is [step, source], perhaps after axes for layers and heads, or a library's tuple of
    layers. There is a step for each output token. `links` are (source, output) positions from 0.
    """
    source = as_tokens(only_row(source), "The source")
    output = as_tokens(only_row(output), "The output")
    if not (source and output):
        raise InputError("The source and the output each need at least one token.")
    heads: Any = as_heads(attention, len(output), len(source))
    if not ((heads >= 0) & (heads <= 1.001)).all():
        raise InputError(
            "The attention must be weights from 0 to 1: no scores, logarithms or NaN, and taken "
            "without dropout."
        )
    guidance = None if links is None else as_links(links, len(source), len(output))
    mean = heads.mean((0, 1))
    return Trace(source, output, mean, "length-given", guidance=guidance, heads=heads)
