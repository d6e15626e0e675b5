"""The ways in which attention can be given from outside."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import index
from typing import Literal

from agmodel.errors import InputError
from agmodel.links import Heads, Links

Control = Literal["own", "oracle", "uniform", "shifted"]
CONTROLS: tuple[Control, ...] = ("own", "oracle", "uniform", "shifted")
Attend = str | Mapping[int, int] | Sequence[str | Mapping[int, int]]


@dataclass(frozen=True)
class Steering:
    """Attention given from outside: a control for all steps, and edits on top of it."""

    control: Control = "own"
    edits: tuple[tuple[int, int], ...] = ()  # (step, position); the last edit of a step wins
    heads: tuple[tuple[int, int], ...] = ()  # (layer, head) to act on; by default the guided ones
    block: tuple[int, ...] = ()  # positions that no head looks at, unless it is made to

    @classmethod
    def of(
        cls,
        oracle: bool = False,
        attend: Attend | None = None,
        heads: Heads | None = None,
        block: Sequence[int] | None = None,
    ) -> "Steering":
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
        try:
            chosen = dict.fromkeys((index(layer), index(head)) for layer, head in heads or ())
        except (TypeError, ValueError):
            raise InputError(f"heads takes a list of (layer, head), not {heads!r}.") from None
        try:
            blocked = sorted(set(map(index, () if block is None else block)))
        except TypeError:
            raise InputError(f"block takes a list of positions, not {block!r}.") from None
        return cls(control, tuple(edits), tuple(chosen), tuple(blocked))

    def under(self, supervision: str) -> "Steering":
        """An oracle-trained model has no attention of its own to fall back on."""
        locked = supervision == "oracle" and self.control == "own"
        return replace(self, control="oracle") if locked else self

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
