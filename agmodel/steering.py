"""The ways in which attention can be given from outside."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from agmodel.errors import InputError
from agmodel.links import Links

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
