"""SCAN (Lake and Baroni 2018), generated from its grammar: the jump and length splits."""

import itertools
from functools import cache, cached_property

from agmodel.data.example import Example, Tokens, guide
from agmodel.errors import InputError
from agmodel.tasks.base import Task

VERBS = ("walk", "look", "run", "jump")
DIRECTIONS = ("left", "right")
REPEATS = {(): 1, ("twice",): 2, ("thrice",): 3}
VALIDATION_SHARE = 0.05
VERB_ACTIONS = {verb: f"I_{verb.upper()}" for verb in VERBS}
TURN_ACTIONS = {direction: f"I_TURN_{direction.upper()}" for direction in DIRECTIONS}
ACTIONS = VERB_ACTIONS | TURN_ACTIONS


def _phrases() -> dict[Tokens, list[int]]:
    """Return each phrase, with the position of the word behind each of its actions."""
    simple: dict[Tokens, list[int]] = {(verb,): [0] for verb in VERBS}
    for verb, direction in itertools.product((*VERBS, "turn"), DIRECTIONS):
        act = [] if verb == "turn" else [0]
        simple[verb, direction] = [1, *act]
        simple[verb, "opposite", direction] = [2, 2, *act]
        simple[verb, "around", direction] = [2, *act] * 4
    return {
        words + suffix: positions * times
        for words, positions in simple.items()
        for suffix, times in REPEATS.items()
    }


@cache
def commands() -> dict[Tokens, Example]:
    """Return all 20,910 commands, each with its row."""
    phrases = _phrases()
    positions = dict(phrases)
    for first, second in itertools.product(phrases, repeat=2):
        in_first = phrases[first]
        in_second = [len(first) + 1 + position for position in phrases[second]]
        positions[(*first, "and", *second)] = in_first + in_second
        positions[(*first, "after", *second)] = in_second + in_first
    return {words: _example(words, positions[words]) for words in positions}


def _example(words: Tokens, positions: list[int]) -> Example:
    """Return a command's row, from the position of the word behind each action."""
    actions = tuple(ACTIONS[words[position]] for position in positions)
    return Example(words, actions, guide(tuple(positions), len(words)))


class Scan(Task):
    """Turning commands into actions. A subclass says which commands make its test."""

    hint = (
        "Type a verb (walk, look, run, jump), perhaps with left or right, opposite or around "
        "before that, and twice or thrice after; turn needs a direction. Join two with and or "
        "after, as in jump around left after walk twice."
    )
    unit = "actions"
    generated = ("train", "validation", "test")

    def is_test(self, example: Example) -> bool:
        raise NotImplementedError

    def generate(self, split: str) -> list[Example]:
        if split == "test":
            return [example for example in commands().values() if self.is_test(example)]
        cut = round(len(self._training_side) * VALIDATION_SHARE)
        return self._training_side[:cut] if split == "validation" else self._training_side[cut:]

    def solve(self, source: Tokens) -> Example:
        if source not in commands():
            raise InputError(f"That is not a SCAN command. {self.hint}")
        return commands()[source]

    def length(self, example: Example) -> int:
        return len(example.target)

    @cached_property
    def _training_side(self) -> list[Example]:
        """The rows outside the test, shuffled, which training and validation share."""
        rows = [example for example in commands().values() if not self.is_test(example)]
        self.rng("splits").shuffle(rows)
        # Single words go last, away from validation: they are the only bare use of each verb.
        return sorted(rows, key=lambda example: len(example.source) == 1)


class ScanJump(Scan):
    title = "SCAN, jump"
    summary = "Turn commands into actions. Training shows jump only alone; the test combines it."

    def is_test(self, example: Example) -> bool:
        return "jump" in example.source and len(example.source) > 1

    def generate(self, split: str) -> list[Example]:
        rows = super().generate(split)
        if split == "train":  # bare jump makes up a tenth of the training side
            jump = commands()[("jump",)]
            rows += [jump] * (len(self._training_side) // 9 - 1)
        return rows


class ScanLength(Scan):
    title = "SCAN, length"
    summary = "Turn commands into actions. Training has up to 22 actions; the test has 24 to 48."

    def is_test(self, example: Example) -> bool:
        return len(example.target) > 22

    @property
    def probed_splits(self) -> tuple[str, ...]:
        """All held-out splits, since only validation has the trained lengths."""
        return self._held_out()
