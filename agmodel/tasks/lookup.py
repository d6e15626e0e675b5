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
HELD_COMPOSITIONS = 8 / 36
HELD_INPUTS = 2 / 8
VALIDATION = 16 / 56
DISTRACTORS = tuple(f"n{number}" for number in range(1, 9))

Composition = tuple[str, Tokens]  # a bit string, and the names of the tables to apply to it


class Lookup(Task):
    """Applying a chain of tables to a bit string. Each table is a random permutation."""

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

    def make_source(self, bits: str, tables: Sequence[str], rng: random.Random) -> Tokens:
        """Return the source that asks for this composition."""
        return (bits, *tables)

    def reading_order(self, source: Tokens) -> list[int]:
        """Return the position of the bit string, then those of the tables as they apply."""
        return list(range(len(source)))

    @cached_property
    def tables(self) -> dict[str, dict[str, str]]:
        """Each table by its name, as a mapping from bit strings to bit strings."""
        if self.corpus and self.corpus.fingerprint:  # only rows from files have a fingerprint
            return self._read_tables()
        rng = self.rng("tables")
        bits = self.settings.bits
        strings = [format(number, f"0{bits}b") for number in range(2**bits)]
        tables = {}
        for number in range(1, self.settings.tables + 1):
            shuffled = rng.sample(strings, len(strings))
            tables[f"t{number}"] = dict(zip(strings, shuffled, strict=True))
        return tables

    @cached_property
    def inputs(self) -> list[str]:
        """All bit strings that some table takes."""
        return sorted({bits for table in self.tables.values() for bits in table})

    def generate(self, split: str) -> list[Example]:
        rng = self.rng(split)
        sources = [self.make_source(bits, chain, rng) for bits, chain in self._compositions[split]]
        return [self.solve(source) for source in sources]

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
        compositions = [
            (rng.choice(self.inputs), rng.choices(self._complete_tables, k=length))
            for _ in range(count)
        ]
        return [self.solve(self.make_source(bits, chain, rng)) for bits, chain in compositions]

    @property
    def probed_splits(self) -> tuple[str, ...]:
        return () if self._complete_tables else self._held_out()[-1:]

    def rules(self) -> dict[str, dict[str, str]]:
        return self.tables

    def rule_used(self, source: Tokens, written: Sequence[str]) -> tuple[str, str] | None:
        order = self.reading_order(source)
        if not 0 < len(written) < len(order):
            return None
        table = source[order[len(written)]]
        return table, written[-1]

    @cached_property
    def _complete_tables(self) -> list[str]:
        """The tables that can be chained without leaving what the data says."""
        inputs = set(self.inputs)
        return [
            name
            for name, table in self.tables.items()
            if set(table) == inputs and set(table.values()) <= inputs
        ]

    def _read_tables(self) -> dict[str, dict[str, str]]:
        """Return the tables that the rows show. Where rows disagree, the shortest is right."""
        tables: dict[str, dict[str, str]] = {}
        rows = (row for name in reversed(self.split_names) for row in self.split(name))
        for source, target, _ in sorted(rows, key=lambda row: -len(row.target)):
            read = [source[position] for position in self.reading_order(source)]
            if len(read) != len(target):
                continue
            entries = itertools.pairwise([read[0], *target[1:]])
            for name, (bits, result) in zip(read[1:], entries, strict=True):
                tables.setdefault(name, {})[bits] = result
        return {name: dict(sorted(tables[name].items())) for name in sorted(tables)}

    @cached_property
    def _compositions(self) -> dict[str, list[Composition]]:
        """The compositions of each split (§4.1)."""
        rng = self.rng("splits")
        names = list(self.tables)
        held_tables = names[-2:]  # training shows these only alone
        splits: dict[str, list[Composition]] = {name: [] for name in self.generated}

        def add(split: str, chain: Tokens, inputs: Sequence[str] = self.inputs) -> None:
            splits[split] += [(bits, chain) for bits in inputs]

        for name in names:
            add("train", (name,))
        for depth in range(2, self.settings.depth + 1):
            familiar = list(itertools.product(names[:-2], repeat=depth))
            held_chains = set(rng.sample(familiar, round(len(familiar) * HELD_COMPOSITIONS)))
            for chain in itertools.product(names, repeat=depth):
                if all(name in held_tables for name in chain):
                    add("new_compositions", chain)
                elif any(name in held_tables for name in chain):
                    add("heldout_tables", chain)
                elif chain in held_chains:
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

    def make_source(self, bits: str, tables: Sequence[str], rng: random.Random) -> Tokens:
        return (bits, *tables)[::-1]

    def reading_order(self, source: Tokens) -> list[int]:
        return list(range(len(source)))[::-1]


class NoisyLookup(Lookup):
    title = "Noisy lookup"
    summary = "Copy a bit string and write each table's result, skipping the distractors n1 to n8."
    hint = "Type a bit string and then tables, with distractors between, such as 011 n3 t1 t2."

    def make_source(self, bits: str, tables: Sequence[str], rng: random.Random) -> Tokens:
        source = [bits]
        for table in tables:
            source += [*rng.choices(DISTRACTORS, k=rng.randint(0, 2)), table]
        return tuple(source)

    def reading_order(self, source: Tokens) -> list[int]:
        return [position for position, token in enumerate(source) if token not in DISTRACTORS]
