"""How an output differs from its answer: their alignment by edits, and the kind of error."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import Hamming, Levenshtein

KINDS = "omission", "addition", "substitution", "order", "several"


class Stretch(NamedTuple):
    """Some places of the answer, and the places of the output that stand for them."""

    answer: range
    output: range
    equal: bool

    @property
    def missing(self) -> range:
        """The places of the answer that are left when the output's have run out."""
        return self.answer[len(self.output) :]

    @property
    def added(self) -> range:
        """The places of the output that are left when the answer's have run out."""
        return self.output[len(self.answer) :]


def error_kind(answer: Sequence[str], output: Sequence[str]) -> str:
    """Return "none" or one of the KINDS, by the edits that `align` would find."""
    edits = Levenshtein.distance(answer, output)
    if edits == 0:
        return "none"
    if edits == len(answer) - len(output):
        return "omission"
    if edits == len(output) - len(answer):
        return "addition"
    if len(answer) != len(output):
        return "several"
    if sorted(answer) == sorted(output):
        return "order"
    return "substitution" if edits == Hamming.distance(answer, output) else "several"


def align(answer: Sequence[str], output: Sequence[str], by_position: bool = False) -> list[Stretch]:
    """Cut both into stretches that are equal and unequal by turns, with the fewest edits.

    `by_position` compares each token with the one in the same place, whatever that costs.
    """
    if by_position or _position_is_as_good(answer, output):
        pairs = enumerate(zip(answer, output, strict=False))
        matches = [(place, place) for place, (wanted, written) in pairs if wanted == written]
    else:
        matches = []
        for block in Levenshtein.opcodes(answer, output).as_matching_blocks():
            matches += [(block.a + offset, block.b + offset) for offset in range(block.size)]
        # First what the output left out and then, with the sides swapped, what it added.
        matches = _with_tidy_gaps(matches, answer, len(output))
        matches = _swapped(_with_tidy_gaps(_swapped(matches), output, len(answer)))
    return _stretches(matches, len(answer), len(output))


def _swapped(matches: list[tuple[int, int]]) -> list[tuple[int, int]]:
    return [(second, first) for first, second in matches]


def _position_is_as_good(answer: Sequence[str], output: Sequence[str]) -> bool:
    """Tell whether comparing place by place already takes the fewest edits."""
    if len(answer) != len(output):
        return False
    return Hamming.distance(answer, output) == Levenshtein.distance(answer, output)


def _with_tidy_gaps(
    matches: list[tuple[int, int]], tokens: Sequence[str], other_length: int
) -> list[tuple[int, int]]:
    """Slide each run of `tokens` that the other side lacks to where a reader would put it.

    Where tokens repeat, a gap can lie in several places at the same cost. It joins the gap before
    it if it can. Otherwise it starts with the commonest token, which tends to open a clause.
    """
    counts = Counter(tokens)
    padded = [(-1, -1), *matches, (len(tokens), other_length)]
    own = [place for place, _ in padded]
    other = [place for _, place in padded]

    def skipped_before(match: int) -> tuple[int, int]:
        """Return how many tokens lie between this match and the one before, on each side."""
        return own[match] - own[match - 1] - 1, other[match] - other[match - 1] - 1

    for after_gap in reversed(range(1, len(padded))):
        size, on_other_side = skipped_before(after_gap)
        if size == 0 or on_other_side:
            continue
        # The gap slides left over a match if the token `size` places on could be matched instead.
        best = after_gap
        for match in reversed(range(1, after_gap)):
            if tokens[own[match]] != tokens[own[match] + size]:
                break
            if skipped_before(match) != (0, 0):
                best = match
                break
            first_in_best_gap = tokens[own[best - 1] + 1]
            if counts[tokens[own[match]]] > counts[first_in_best_gap]:
                best = match
        for match in range(best, after_gap):
            own[match] += size
    return list(zip(own, other, strict=True))[1:-1]


def _stretches(matches: list[tuple[int, int]], answers: int, outputs: int) -> list[Stretch]:
    """Return the runs of matches, and what lies between them, in sequences of these lengths."""
    stretches: list[Stretch] = []
    next_answer = next_output = 0
    for in_answer, in_output in matches:
        if (in_answer, in_output) != (next_answer, next_output):
            unequal = Stretch(range(next_answer, in_answer), range(next_output, in_output), False)
            stretches.append(unequal)
        answer_start, output_start = in_answer, in_output
        if stretches and stretches[-1].equal:
            run = stretches.pop()
            answer_start, output_start = run.answer.start, run.output.start
        next_answer, next_output = in_answer + 1, in_output + 1
        equal = Stretch(range(answer_start, next_answer), range(output_start, next_output), True)
        stretches.append(equal)
    if (next_answer, next_output) != (answers, outputs):
        stretches.append(Stretch(range(next_answer, answers), range(next_output, outputs), False))
    return stretches
