"""What a heatmap shows: source positions across, output steps down."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from rapidfuzz.distance import Hamming, Levenshtein

from agmodel.charts.text import visible
from agmodel.links import END, STOP, Heads, Links, links_at

MOST_ROWS, MOST_COLUMNS = 49, 32  # the largest map that shows all its tokens without scrolling
FAINT = 0.02  # a large map leaves out cells below this, which would not show
FORCED = 0.5  # the least weight that is marked in a step whose attention was given
GREEN, WRONG, MARK = "#1a9850", "#e5484d", "#f5a300"
UNKNOWN = "?"
LONG_START = 30  # characters


class Row(NamedTuple):
    step: int
    wrote: str
    right: str  # what it should have written
    weights: Sequence[float]
    guided: tuple[int, ...] = ()
    forced: bool = False
    changed: bool = False  # by steering
    pieces: int = 1  # a word that was merged from subwords took several steps
    forced_at: tuple[int, ...] = ()  # where one of them was made to look, which their mean may hide

    @property
    def last_step(self) -> int:
        return self.step + self.pieces - 1

    @property
    def steps(self) -> str:
        return str(self.step) + (f"–{self.last_step}" if self.pieces > 1 else "")

    @property
    def is_wrong(self) -> bool:
        return self.wrote != self.right

    @property
    def label(self) -> str:
        correction = f" ≠ {visible(self.right)}" if self.is_wrong else ""
        return ("» " if self.changed else "") + visible(self.wrote) + correction

    @property
    def belongs_at(self) -> int:
        """Where the step should look or, if that is not known, where it does."""
        return self.guided[0] if self.guided else self.weights.index(max(self.weights))


class Cell(NamedTuple):
    step: int
    wrote: str
    position: int
    token: str
    weight: float
    guided: bool
    forced: bool


class Word(NamedTuple):
    text: str  # empty where the output lacks something
    step: int  # at which it is complete
    wrong: bool


class AllHeads(NamedTuple):
    weights: Any  # [layer, head, step, source]
    name: str = "The heads as saved"  # of what the map shows
    chosen: Heads = ()  # those whose mean that is
    guided: Heads = ()


@dataclass(frozen=True)
class Heatmap:
    source: Sequence[str]
    rows: Sequence[Row]
    positions: Sequence[int]  # those that are shown
    inferred: bool = False  # the guidance was inferred, and so may be wrong
    heads: AllHeads | None = None  # if there are several
    starts: Sequence[int] = ()  # of each column's positions, if it has several
    output: Sequence[Word] = ()  # as a line of text
    answer: str = ""  # if the output is wrong
    gap: str = " "  # between words
    prompt: int | None = None  # a language model's later columns are what it wrote

    @classmethod
    def of_guidance(
        cls, source: Sequence[str], target: Sequence[str], links: Links | None, inferred: bool
    ) -> Self:
        """As a decoding that followed the guidance exactly would look."""
        positions, rows = range(len(source) + 1), []
        for step, token in enumerate([*target, STOP]):
            guided = links_at(links, step)
            weights = [(position in guided) / max(len(guided), 1) for position in positions]
            rows.append(Row(step, token, token, weights, guided))
        return cls([*source, END], rows, positions, inferred)

    @property
    def is_large(self) -> bool:
        return len(self.rows) > MOST_ROWS or len(self.positions) > MOST_COLUMNS

    @property
    def first_apart(self) -> bool:
        """A language model's heads rest on the first token when idle."""
        return self.prompt is not None

    def written_at(self, position: int) -> int | None:
        """The step that completes this column, if it is part of the output."""
        if self.prompt is None or position < self.prompt:
            return None
        return self.pieces_at(position)[-1] - self.prompt

    def pieces_at(self, position: int) -> range:
        """All the positions in this one's column."""
        starts = [*(self.starts or self.positions), len(self.source)]
        column = bisect_right(starts, position)
        return range(starts[column - 1], starts[column])

    def shade(self, row: Row, position: int) -> float:
        """How dark to draw a cell. With the first column apart, others share what that leaves."""
        first = self.positions[0]
        left = 1 - row.weights[first] if self.first_apart and position != first else 1
        return min(row.weights[position] / max(left, FAINT), 1)

    def cells(self, row: Row, every: bool = False) -> Iterator[Cell]:
        faint = FAINT if self.is_large and not every else 0
        for position in self.positions:
            weight, guided = row.weights[position], position in row.guided
            forced = (row.forced and weight >= FORCED and row.pieces == 1) or (
                position in row.forced_at
            )
            if self.shade(row, position) >= faint or guided or forced:
                token = self.source[position]
                yield Cell(row.step, row.wrote, position, token, round(weight, 6), guided, forced)

    def cropped(self, steps: range, positions: Sequence[int]) -> Self:
        rows = [row for row in self.rows if row.last_step in steps]
        return replace(self, rows=rows, positions=positions)

    def until(self, step: int) -> Self:
        """As a player shows it."""
        if step >= self.rows[-1].last_step:
            return self
        written = [word for word in self.output if word.step <= step]
        shown = self.cropped(range(step + 1), self.positions)
        return replace(shown, source=self._read_by(step), output=written, answer="")

    def with_output(
        self, words: Sequence[str], answer: Sequence[str] | None, gap: str, ends: Sequence[int] = ()
    ) -> Self:
        """`ends` has the step that completes each word, if some take several."""
        right, ends = words if answer is None else answer, ends or range(len(words))
        distance = Hamming if len(right) == len(words) else Levenshtein
        output: list[Word] = []
        for how, start, stop, *_ in distance.opcodes(list(words), list(right)):
            output += [Word(words[i], ends[i], how != "equal") for i in range(start, stop)]
            if how == "insert":
                output.append(Word("", ends[start - 1] + 1 if start else 0, True))
        shown = gap.join(right) if any(word.wrong for word in output) else ""
        return replace(self, output=output, answer=shown, gap=gap)

    def with_text(self, text: str, tokens: Sequence[str], answer: Sequence[str] | None) -> Self:
        """Without the tokenizer. Subwords do not add up to their text, so that stands as one."""
        for gap in " ", "":
            if gap.join(tokens) == text:
                return self.with_output(tokens, answer, gap)
        return self.with_output([text], None, "", [len(tokens) - 1])

    def with_changes(self, before: Self) -> Self:
        was = dict(enumerate(row.wrote for row in before.rows))
        rows = [row._replace(changed=row.wrote != was.get(i)) for i, row in enumerate(self.rows)]
        return replace(self, rows=rows)

    def without_outputs(self) -> Self:
        rows = [row._replace(wrote=UNKNOWN, right=UNKNOWN, changed=False) for row in self.rows]
        return replace(self, source=self._read_by(-1), rows=rows, output=(), answer="")

    def near_first_error(self) -> Self:
        """With a long output and answer from just before they part, for a place of two lines."""
        first = next((n for n, word in enumerate(self.output) if word.wrong), len(self.output))
        skipped = self.gap.join(word.text for word in self.output[: max(first - 2, 0)])
        if len(skipped) < LONG_START:
            return self
        output = [Word("…", 0, False), *self.output[first - 2 :]]
        return replace(
            self, output=output, answer=self.answer and f"…{self.answer[len(skipped) :]}"
        )

    def _read_by(self, step: int) -> list[str]:
        steps = map(self.written_at, range(len(self.source)))
        pairs = zip(self.source, steps, strict=True)
        return [token if at is None or at <= step else UNKNOWN for token, at in pairs]
