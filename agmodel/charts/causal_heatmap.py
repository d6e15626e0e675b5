"""The heatmap of causal attention, whose later columns are the tokens that were written."""

from dataclasses import dataclass, replace
from typing import Self

from agmodel.charts.heatmap import FAINT, UNKNOWN, Heatmap, Row


@dataclass(frozen=True, kw_only=True)
class CausalHeatmap(Heatmap):
    """A language model's map, whose columns are its prompt and then what it wrote."""

    prompt: int  # the positions from here on hold the output

    @property
    def grey_column(self) -> int:
        """The first position, on which heads rest when they are idle."""
        return self.positions[0]

    def shade(self, row: Row, position: int) -> float:
        """Return how dark to draw a cell, from 0 to 1.

        Outside the grey column, that is the cell's share of the weight that the grey column leaves.
        Otherwise all those cells would be faint.
        """
        if position == self.grey_column:
            return super().shade(row, position)
        rest = 1 - row.weights[self.grey_column]
        return min(row.weights[position] / max(rest, FAINT), 1)

    def shown_from(self, position: int) -> int | None:
        if position < self.prompt:
            return None
        return self.pieces_at(position)[-1] - self.prompt

    def until(self, step: int) -> Self:
        return replace(super().until(step), source=self._known_after(step))

    def without_outputs(self) -> Self:
        return replace(super().without_outputs(), source=self._known_after(-1))

    def _known_after(self, step: int) -> list[str]:
        """Return the columns' tokens, with those hidden that are written after this step."""
        tokens = []
        for position, token in enumerate(self.source):
            written_at = self.shown_from(position)
            is_known = written_at is None or written_at <= step
            tokens.append(token if is_known else UNKNOWN)
        return tokens
