"""What a heatmap shows: source positions across, output steps down."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from typing import Any, NamedTuple, Self

from agmodel.charts.text import shorten, visible
from agmodel.diff import align
from agmodel.links import END, STOP, Heads, Links, linked_by, links_at

MOST_ROWS, MOST_COLUMNS = 49, 32  # the largest map that shows all its tokens without scrolling
FAINT = 0.02  # a large map leaves out cells below this, which would not show
FORCED = 0.5  # the least weight that is marked in a step whose attention was given
GREEN, WRONG, AMBER = "#1a9850", "#e5484d", "#f5a300"
UNKNOWN, NOTHING = "?", "nothing"
LONG_START = 30  # characters of right output, from which a short view leaves them out
ONE_LINE = 45  # characters of an output that a short view shows whole
LONGEST_PHRASE = 40  # characters
MOST_PHRASES = 3  # of unread words, in a sentence


class Row(NamedTuple):
    """One step of a decoding."""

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
    def looked_at(self) -> int:
        return self.weights.index(max(self.weights))

    @property
    def belongs_at(self) -> int:
        """The position where the step should look or, if that is not known, where it does."""
        return self.guided[0] if self.guided else self.looked_at


class Gap(NamedTuple):
    """A stretch of the answer that the output left out. It is drawn as a row with no attention."""

    step: int  # the step that comes next
    tokens: Sequence[str]
    guided: tuple[int, ...]


class Cell(NamedTuple):
    """One step's weight on one source position."""

    step: int
    wrote: str
    position: int
    token: str
    weight: float
    guided: bool
    forced: bool


class Word(NamedTuple):
    """A word of the output, as it is shown under the map."""

    text: str  # empty where the output lacks something
    step: int  # at which it is complete
    wrong: bool


class AllHeads(NamedTuple):
    """The attention of every head, for the small maps beside the large one."""

    weights: Any  # [layer, head, step, source]
    name: str = "The heads as saved"  # of what the map shows
    chosen: Heads = ()  # those whose mean that is
    guided: Heads = ()


@dataclass(frozen=True)
class Heatmap:
    """One decoding's attention, with all that a map draws around it."""

    source: Sequence[str]
    rows: Sequence[Row]
    positions: Sequence[int]  # those that are shown
    inferred: bool = False  # the guidance was inferred, and so may be wrong
    heads: AllHeads | None = None  # if there are several
    starts: Sequence[int] = ()  # of each column's positions, if it has several
    output: Sequence[Word] = ()  # as a line of text
    answer: str = ""  # if the output is wrong
    separator: str = " "  # between the output's words
    gaps: Sequence[Gap] = ()
    unread: Sequence[int] = ()  # the positions that the answer links to, and no step looked at
    by_position: bool = False  # output and answer are compared place by place, not by edits

    @classmethod
    def of_guidance(
        cls, source: Sequence[str], target: Sequence[str], links: Links | None, inferred: bool
    ) -> Self:
        """Return the map of a decoding that followed the guidance exactly."""
        positions = range(len(source) + 1)
        rows = []
        for step, token in enumerate([*target, STOP]):
            guided = links_at(links, step)
            weights = [(position in guided) / max(len(guided), 1) for position in positions]
            rows.append(Row(step, token, token, weights, guided))
        return cls([*source, END], rows, positions, inferred)

    @property
    def is_large(self) -> bool:
        return len(self.rows) > MOST_ROWS or len(self.positions) > MOST_COLUMNS

    @property
    def lines(self) -> list[Row | Gap]:
        """The rows from top to bottom, with each gap in its place."""
        lines: list[Row | Gap] = [*self.gaps, *self.rows]
        return sorted(lines, key=lambda line: line.step)

    @property
    def mistakes(self) -> list[Row | Gap]:
        return [line for line in self.lines if isinstance(line, Gap) or line.is_wrong]

    @property
    def has_links(self) -> bool:
        return any(line.guided for line in self.lines)

    @property
    def never_looked(self) -> str:
        """A sentence that names the unread words, or nothing if there are none.

        If a mistake links to some of them, it names only the phrases that hold those.
        """
        runs = groupby(self.positions, self.unread.__contains__)
        unread = [list(positions) for is_unread, positions in runs if is_unread]
        mistaken = {position for line in self.mistakes for position in line.guided}
        telling = [positions for positions in unread if mistaken.intersection(positions)]
        phrases = list(dict.fromkeys(map(self._quoted, telling or unread)))
        if len(phrases) > MOST_PHRASES:
            phrases[MOST_PHRASES:] = ["other shaded words"]
        if len(phrases) > 1:
            return f"It never looked at {', '.join(phrases[:-1])} or {phrases[-1]}."
        return f"It never looked at {phrases[0]}." if phrases else ""

    def label(self, line: Row | Gap) -> str:
        if isinstance(line, Row):
            return line.label
        return f"missing: {visible(self.separator.join(line.tokens))}"

    @property
    def grey_column(self) -> int | None:
        """The position that is drawn in grey, if any."""
        return None

    def shown_from(self, position: int) -> int | None:
        """Return the step before which a player hides this column's token, if it does."""
        return None

    def pieces_at(self, position: int) -> range:
        """Return all the positions in this one's column."""
        starts = [*(self.starts or self.positions), len(self.source)]
        column = bisect_right(starts, position)
        return range(starts[column - 1], starts[column])

    def shade(self, row: Row, position: int) -> float:
        """Return how dark to draw a cell, from 0 to 1."""
        return min(row.weights[position], 1)

    def cells(self, row: Row, every: bool = False) -> Iterator[Cell]:
        """Yield a row's cells. A large map leaves out faint ones, unless asked for `every` one."""
        faint = FAINT if self.is_large and not every else 0
        for position in self.positions:
            weight = row.weights[position]
            guided = position in row.guided
            holds_the_step = row.forced and row.pieces == 1 and weight >= FORCED
            forced = holds_the_step or position in row.forced_at
            if self.shade(row, position) >= faint or guided or forced:
                token = self.source[position]
                yield Cell(row.step, row.wrote, position, token, round(weight, 6), guided, forced)

    def until(self, step: int) -> Self:
        """Return the map as a player shows it at this step."""
        if step >= self.rows[-1].last_step:
            return self
        return replace(
            self,
            rows=[row for row in self.rows if row.last_step <= step],
            gaps=[gap for gap in self.gaps if gap.step <= step],
            output=[word for word in self.output if word.step <= step],
            answer="",
            unread=(),
        )

    def compared_with(self, answer: Sequence[str], links: Links | None, stopped: bool) -> Self:
        """Give each row the token and the links of the answer's token that it stands for.

        `links` has an entry for each token of the answer, and one for its stop.
        """
        wanted = [*answer, STOP] if stopped or self.by_position else answer
        rows = list(self.rows)
        first_steps = [0, *(row.last_step + 1 for row in rows)]
        gaps = []
        for stretch in align(wanted, [row.wrote for row in rows], self.by_position):
            for place, index in zip(stretch.answer, stretch.output, strict=False):
                guided = links_at(links, place)
                rows[index] = rows[index]._replace(right=wanted[place], guided=guided)
            for index in stretch.added:
                rows[index] = rows[index]._replace(right=NOTHING, guided=())
            if stretch.missing and not self.by_position:
                next_step = first_steps[stretch.output.stop]
                tokens = [wanted[place] for place in stretch.missing]
                gaps.append(Gap(next_step, tokens, linked_by(links, stretch.missing)))
        return replace(self, rows=rows, gaps=gaps)

    def with_output(
        self,
        words: Sequence[str],
        answer: Sequence[str] | None,
        separator: str,
        ends: Sequence[int] = (),
    ) -> Self:
        """Add the output as a line of text, with its mistakes marked, and the answer if it differs.

        `ends` has the step that completes each word, if some take several.
        """
        right = words if answer is None else answer
        ends = ends or range(len(words))
        output: list[Word] = []
        for stretch in align(right, words, self.by_position):
            output += [Word(words[i], ends[i], not stretch.equal) for i in stretch.output]
            if stretch.missing:
                next_step = output[-1].step + 1 if output else 0
                output.append(Word("", next_step, True))
        shown = separator.join(right) if any(word.wrong for word in output) else ""
        return replace(self, output=output, answer=shown, separator=separator)

    def with_text(self, text: str, tokens: Sequence[str], answer: Sequence[str] | None) -> Self:
        """Add the output as `with_output` does, guessing from `text` what separates the tokens.

        If the tokens do not join into the text, it is shown as one word, with no mistakes marked.
        """
        for separator in " ", "":
            if separator.join(tokens) == text:
                return self.with_output(tokens, answer, separator)
        # Subwords do not add up to their text, so that stands as one word.
        return replace(self, output=[Word(text, len(tokens) - 1, False)])

    def with_changes(self, before: Self) -> Self:
        """Mark the rows that wrote something else before the steering."""
        was = dict(enumerate(row.wrote for row in before.rows))
        rows = [row._replace(changed=row.wrote != was.get(i)) for i, row in enumerate(self.rows)]
        return replace(self, rows=rows)

    def without_outputs(self) -> Self:
        """Hide all that would give away what was written, or whether it is right."""
        rows = [row._replace(wrote=UNKNOWN, right=UNKNOWN, changed=False) for row in self.rows]
        return replace(self, rows=rows, output=(), answer="", gaps=(), unread=())

    def near_first_error(self) -> Self:
        """Return the map with a long output and its answer cut to start just before they differ.

        Each then fits on one line.
        """
        right = list(takewhile(lambda word: not word.wrong, self.output))
        start = max(len(right) - 2, 0)
        skipped = self.separator.join(word.text for word in right[:start])
        whole = self.separator.join(word.text for word in self.output)
        fits = max(len(whole), len(self.answer)) <= ONE_LINE
        if fits or len(skipped) < LONG_START:
            return self
        output = [Word("…", 0, False), *self.output[start:]]
        answer = f"…{self.answer[len(skipped) :]}" if self.answer else ""
        return replace(self, output=output, answer=answer)

    def _quoted(self, positions: Sequence[int]) -> str:
        words = " ".join(visible(self.source[position]) for position in positions)
        return f"“{shorten(words, LONGEST_PHRASE)}”"
