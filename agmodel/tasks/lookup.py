"""Composing lookup tables (Liška et al. 2018; the paper's §4.1), and two harder variants."""

import itertools
import random
from collections.abc import Sequence
from functools import cached_property

from agmodel.config.tasks import LookupSettings
from agmodel.data.example import Example, Tokens, guide
from agmodel.errors import InputError
from agmodel.tasks.base import Task

# The authors hold out 8 of the 36 pairs of tables, and 2 of the 8 inputs of each other pair.
# Of those 56 held-out rows, 16 are for validation.
HELD_COMPOSITIONS, HELD_INPUTS, VALIDATION = 8 / 36, 2 / 8, 16 / 56
DISTRACTORS = tuple(f"n{number}" for number in range(1, 9))


class Lookup(Task):
    settings: LookupSettings

    title = "Lookup tables"
    summary = "Copy a bit string, then apply each table in turn and write every result."
    hint = "Type a bit string and then one or more tables, such as 011 t1 t2."
    unit = "tables"
    by_position = True
    generated = (
        "train",
        "validation",
        "heldout_inputs",
        "heldout_compositions",
        "heldout_tables",
        "new_compositions",
    )
    headline = "heldout_tables"
    showcase_length = 6

    def write(self, bits: str, tables: Sequence[str], rng: random.Random) -> Tokens:
        """The source that asks for this composition."""
        return (bits, *tables)

    def reading_order(self, source: Tokens) -> list[int]:
        """The position of the bit string, then those of the tables as they apply."""
        return list(range(len(source)))

    @cached_property
    def tables(self) -> dict[str, dict[str, str]]:
        if self.corpus and self.corpus.fingerprint:  # only rows from files have a fingerprint
            return self._read_tables()
        rng, bits = self.rng("tables"), self.settings.bits
        strings = [format(number, f"0{bits}b") for number in range(2**bits)]
        return {
            f"t{number + 1}": dict(zip(strings, rng.sample(strings, len(strings)), strict=True))
            for number in range(self.settings.tables)
        }

    @cached_property
    def inputs(self) -> list[str]:
        return sorted({bits for table in self.tables.values() for bits in table})

    def generate(self, split: str) -> list[Example]:
        rng = self.rng(split)
        return [self.solve(self.write(*row, rng)) for row in self._compositions[split]]

    def solve(self, source: Tokens) -> Example:
        order = self.reading_order(source)
        if len(order) < 2:
            raise InputError(f"This needs a bit string and a table. {self.hint}")
        bits, *names = (source[position] for position in order)
        if bits not in self.inputs:
            raise InputError(f"'{bits}' stands where the bit string belongs. {self.hint}")
        results = [bits]
        for name in names:
            if name not in self.tables:
                raise InputError(f"'{name}' stands where a table belongs. {self.hint}")
            if results[-1] not in self.tables[name]:
                raise InputError(f"The data does not say what {name} makes of {results[-1]}.")
            results.append(self.tables[name][results[-1]])
        return Example(source, tuple(results), guide(tuple(order), len(source)))

    def length(self, example: Example) -> int:
        return len(example.target) - 1

    def lengths(self) -> list[int]:
        if not self._complete_tables:
            return super().lengths()
        return [1, 2, 3, 4, 6, 10, 20, 50, 100, 200, 500]

    def sample(self, length: int, count: int, rng: random.Random) -> list[Example]:
        if not self._complete_tables:
            return super().sample(length, count, rng)
        draws = [
            (rng.choice(self.inputs), rng.choices(self._complete_tables, k=length))
            for _ in range(count)
        ]
        return [self.solve(self.write(*draw, rng)) for draw in draws]

    @property
    def probed_splits(self) -> tuple[str, ...]:
        return () if self._complete_tables else self._held_out()[-1:]

    def rules(self) -> dict[str, dict[str, str]]:
        return self.tables

    def rule_used(self, source: Tokens, written: Sequence[str]) -> tuple[str, str] | None:
        order = self.reading_order(source)
        return (source[order[len(written)]], written[-1]) if 0 < len(written) < len(order) else None

    @cached_property
    def _complete_tables(self) -> list[str]:
        """The tables that can be chained without leaving what the data says."""
        inputs = set(self.inputs)
        return [n for n, t in self.tables.items() if set(t) == inputs >= set(t.values())]

    def _read_tables(self) -> dict[str, dict[str, str]]:
        """Every step of every row shows an entry. Where rows disagree, the shortest is right."""
        tables: dict[str, dict[str, str]] = {}
        rows = (row for name in reversed(self.split_names) for row in self.split(name))
        for source, target, _ in sorted(rows, key=lambda row: -len(row.target)):
            read = [source[position] for position in self.reading_order(source)]
            if len(read) == len(target):
                steps = itertools.pairwise([read[0], *target[1:]])
                for name, (bits, result) in zip(read[1:], steps, strict=True):
                    tables.setdefault(name, {})[bits] = result
        return {name: dict(sorted(tables[name].items())) for name in sorted(tables)}

    @cached_property
    def _compositions(self) -> dict[str, list[tuple[str, Tokens]]]:
        rng, names = self.rng("splits"), list(self.tables)
        alone = names[-2:]
        splits: dict[str, list[tuple[str, Tokens]]] = {name: [] for name in self.generated}

        def add(split: str, chain: Tokens, inputs: Sequence[str] = self.inputs) -> None:
            splits[split] += [(bits, chain) for bits in inputs]

        for name in names:
            add("train", (name,))
        for depth in range(2, self.settings.depth + 1):
            familiar = list(itertools.product(names[:-2], repeat=depth))
            held = set(rng.sample(familiar, round(len(familiar) * HELD_COMPOSITIONS)))
            for chain in itertools.product(names, repeat=depth):
                if new := sum(name in alone for name in chain):
                    add("new_compositions" if new == depth else "heldout_tables", chain)
                elif chain in held:
                    add("heldout_compositions", chain)
                else:
                    unseen = rng.sample(self.inputs, round(len(self.inputs) * HELD_INPUTS))
                    add("heldout_inputs", chain, unseen)
                    add("train", chain, [bits for bits in self.inputs if bits not in unseen])
        rows = rng.sample(splits["heldout_inputs"], len(splits["heldout_inputs"]))
        cut = round(len(rows) * VALIDATION)
        return splits | {"validation": rows[:cut], "heldout_inputs": rows[cut:]}


class ReversedLookup(Lookup):
    title = "Reversed lookup"
    summary = "Read from right to left. Copy the bit string, then write each table's result."
    hint = "Type one or more tables and then a bit string, such as t2 t1 011."

    def write(self, bits: str, tables: Sequence[str], rng: random.Random) -> Tokens:
        return (bits, *tables)[::-1]

    def reading_order(self, source: Tokens) -> list[int]:
        return list(range(len(source)))[::-1]


class NoisyLookup(Lookup):
    title = "Noisy lookup"
    summary = "Copy a bit string and write each table's result, skipping the distractors n1 to n8."
    hint = "Type a bit string and then tables, with distractors between, such as 011 n3 t1 t2."

    def write(self, bits: str, tables: Sequence[str], rng: random.Random) -> Tokens:
        source = [bits]
        for table in tables:
            source += [*rng.choices(DISTRACTORS, k=rng.randint(0, 2)), table]
        return tuple(source)

    def reading_order(self, source: Tokens) -> list[int]:
        return [position for position, token in enumerate(source) if token not in DISTRACTORS]
