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
        """Return the steering that the arguments of `Run.predict` ask for."""
        control, edits = _read_attend(attend, "oracle" if oracle else "own")
        return cls(control, edits, _read_heads(heads), _read_block(block))

    def under(self, supervision: str) -> "Steering":
        """Return the steering for a model so trained. An oracle-trained one needs the oracle."""
        locked = supervision == "oracle" and self.control == "own"
        return replace(self, control="oracle") if locked else self

    @property
    def needs_guidance(self) -> bool:
        return self.control in ("oracle", "shifted")

    def links(self, guidance: Links | None, positions: int, steps: int) -> Links:
        """Return the positions at which each step is made to look.

        A step with no positions is left free, and so is any step past the end of the result.
        """
        rows: list[tuple[int, ...]] = []
        if self.control == "uniform":
            rows = [tuple(range(positions))] * steps
        elif self.needs_guidance:
            shift = 1 if self.control == "shifted" else 0
            for linked in guidance or ():
                rows.append(tuple((position + shift) % positions for position in linked))
        for step, position in self.edits:
            rows += [()] * (step + 1 - len(rows))
            rows[step] = (position,)
        return tuple(rows)


def _read_attend(
    attend: Attend | None, control: Control
) -> tuple[Control, tuple[tuple[int, int], ...]]:
    """Return the last control that `attend` names, or else `control`, and all its edits."""
    parts = attend if isinstance(attend, list | tuple) else [attend or {}]
    edits: list[tuple[int, int]] = []
    for part in parts:
        if isinstance(part, Mapping):
            edits += part.items()
        elif part in CONTROLS:
            control = part
        else:
            raise InputError(
                "attend takes {step: position}, 'uniform', 'shifted' or a list of these, "
                f"not {part!r}."
            )
    return control, tuple(edits)


def _read_heads(heads: Heads | None) -> tuple[tuple[int, int], ...]:
    try:
        return tuple(dict.fromkeys((index(layer), index(head)) for layer, head in heads or ()))
    except (TypeError, ValueError):
        raise InputError(f"heads takes a list of (layer, head), not {heads!r}.") from None


def _read_block(block: Sequence[int] | None) -> tuple[int, ...]:
    if block is None:
        return ()
    try:
        return tuple(sorted(set(map(index, block))))
    except TypeError:
        raise InputError(f"block takes a list of positions, not {block!r}.") from None
