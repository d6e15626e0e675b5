"""What a task can do. As it stands, this class is the task of a user's own data."""

import hashlib
import math
import random
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

from agmodel.config import Settings
from agmodel.data.corpus import Corpus
from agmodel.data.example import Example, Tokens, with_several_targets
from agmodel.data.files import as_tsv
from agmodel.data.tokenizer import Tokenizer
from agmodel.errors import InputError, unknown

PROBED_LENGTHS = 12


def digest(rows: Sequence[Example], guided: bool) -> str:
    """Return a hash of the rows, with or without their guidance."""
    text = as_tsv(rows if guided else (Example(row.source, row.target) for row in rows))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class Task:
    """A data set's splits, with the rules by which inputs are solved and outputs are judged."""

    title = "Your data"
    summary = "An output is right when it equals the file's target."
    cause = ""  # why guidance does what it does in the shipped runs, if that has been measured
    hint = "Type tokens of the training data, separated by spaces."
    unit = "source tokens"  # what `length` counts
    credit = ""  # where the rows come from, for pages: whom to credit, and where to get files
    tokenizer = Tokenizer()  # of its own rows; files bring theirs
    generated: tuple[str, ...] = ()  # the splits that `generate` makes
    headline = "test"  # the split that tells most, if the data has it
    by_position = False  # each step has a meaning of its own, so a map shifts no output by edits
    showcase_length: int | None = None  # an untrained length at which to record attention

    def __init__(
        self, settings: Settings, corpus: Corpus | None = None, inferred: Collection[str] = ()
    ) -> None:
        if not corpus and not self.generated:
            raise InputError(
                f"The task '{settings.task}' has no data of its own. Give --data or --train-file."
            )
        self.settings = settings
        self.corpus = corpus
        self.inferred = inferred  # the splits whose guidance was inferred
        if corpus:
            self.tokenizer = corpus.tokenizer
        self.split_names = tuple(corpus.splits) if corpus else self.generated
        self._splits = dict(corpus.splits) if corpus else {}
        self._digests: dict[tuple[str, bool], str] = {}

    # What a task may define.

    def generate(self, split: str) -> list[Example]:
        """Return the rows of one of the `generated` splits."""
        raise NotImplementedError

    def solve(self, source: Tokens) -> Example | None:
        """Return any input's answer and guidance, or None if unknown. Bad input raises."""
        return None

    def answer(self, example: Example, output: Sequence[str]) -> list[str]:
        """Return the right output: of several, the one that agrees longest with `output`."""
        # Subwords can spell one text in several ways, and a space may not count.
        read = self.tokenizer.join if self.tokenizer.subwords else self.tokenizer.as_read
        is_right = read(output) == read(example.target)
        return list(output if is_right else example.target)

    def length(self, example: Example) -> int:
        """Return how long a row is, in the task's `unit`."""
        return len(example.source)

    def lengths(self) -> list[int]:
        """Return the row lengths, in the task's `unit`, at which to measure accuracy by length.

        By default they are spread over the lengths that the probed held-out rows have.
        """
        found = sorted(self._probed_rows)
        if not found:
            return []
        stride = math.ceil(len(found) / PROBED_LENGTHS)
        return sorted({*found[::stride], found[-1]})

    def sample(self, length: int, count: int, rng: random.Random) -> list[Example]:
        """Return up to `count` rows of this length in `unit`, by default held-out ones."""
        rows = self._probed_rows.get(length, [])
        return rng.sample(rows, min(count, len(rows)))

    def showcase(self) -> list[Example]:
        """Return inputs longer than any in training, on which runs record their attention."""
        if not self.showcase_length:
            return []
        return self.sample(self.showcase_length, 1, random.Random("showcase"))

    @property
    def probed_splits(self) -> tuple[str, ...]:
        """The splits whose rows `sample` draws; none if the task draws inputs of its own."""
        has_own_sample = type(self).sample is not Task.sample
        return () if has_own_sample else self._held_out()[-1:]

    def rules(self) -> dict[str, dict[str, str]]:
        """Return a table that states the task, by column and row."""
        return {}

    def rule_used(self, source: Tokens, written: Sequence[str]) -> tuple[str, str] | None:
        """Return the column and row of `rules` that give the token after `written`."""
        return None

    # What follows from that.

    def split(self, name: str) -> list[Example]:
        """Return a split's rows, which are generated when they are first asked for."""
        if name not in self.split_names:
            raise unknown("split", name, self.split_names)
        if name not in self._splits:
            self._splits[name] = self.generate(name)
        return self._splits[name]

    def digest(self, name: str, guided: bool = True) -> str:
        if (name, guided) not in self._digests:
            self._digests[name, guided] = digest(self.split(name), guided)
        return self._digests[name, guided]

    def rng(self, purpose: str) -> random.Random:
        """Return a generator that depends only on the data seed and on its purpose."""
        return random.Random(f"{self.settings.data_seed} {purpose}")

    def subset(self, name: str, size: int) -> list[Example]:
        """Return a few rows of a split, which are the same in every run on this data."""
        rows = self.split(name)
        return self.rng(f"subset {name}").sample(rows, min(size, len(rows)))

    def find(self, source: Tokens) -> tuple[str, Example] | None:
        """Return the first split that holds this input, and its row."""
        return self._rows.get(source)

    def is_disputed(self, source: Tokens) -> bool:
        """Say whether the rows give this input several answers, of which `find` has only one."""
        return not self.generated and source in self._disputed

    def is_inferred(self, example: Example) -> bool:
        """Say whether the row's guidance was inferred, and so may be wrong."""
        found = self.find(example.source) if self.inferred and example.guidance else None
        return found is not None and found[0] in self.inferred

    def with_guidance(self, example: Example) -> Example:
        """Return the row, with the solver's guidance if it has none of its own.

        The row stays as it is if the solver has no answer, or one of another length than the
        target.
        """
        try:
            solved = None if example.guidance else self.solve(example.source)
        except InputError:
            return example
        if solved and len(solved.target) == len(example.target):
            return example._replace(guidance=solved.guidance)
        return example

    @cached_property
    def _rows(self) -> dict[Tokens, tuple[str, Example]]:
        names = reversed(self.split_names)
        return {row.source: (name, row) for name in names for row in self.split(name)}

    @cached_property
    def _disputed(self) -> set[Tokens]:
        return with_several_targets([row for name in self.split_names for row in self.split(name)])

    def _held_out(self) -> tuple[str, ...]:
        """Return the splits other than training, with the one that tells most last."""
        names = [name for name in self.split_names if name != "train"]
        return tuple(sorted(names, key=lambda name: name == self.headline))

    @cached_property
    def _probed_rows(self) -> dict[int, list[Example]]:
        """The probed splits' rows, by their length.

        If several splits have rows of one length, only those of the last such split are kept.
        """
        rows: dict[int, list[Example]] = {}
        for name in self.probed_splits or self._held_out()[-1:]:
            by_length = defaultdict(list)
            for example in self.split(name):
                by_length[self.length(example)].append(example)
            rows |= by_length
        return rows
