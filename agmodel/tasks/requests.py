"""Requests for mail in plain English, and their search queries. The words and grammar are ours.

    unread mail from Ana with attachments  ->  status unseen & sender ana & has attachment

A query has the request's conditions in the request's order, each as a field and a value.
"""

import csv
import random
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from agmodel import paths
from agmodel.data.example import Example, Tokens
from agmodel.data.punctuation import is_punctuation
from agmodel.data.tokenizer import Tokenizer
from agmodel.errors import InputError
from agmodel.tasks import request_words as words
from agmodel.tasks.base import Task

AND = "&"  # stands between a query's conditions, and no word explains it
SHOWCASE = "unread mail with attachments from Ana"
REAL_SCORES = paths.APP / "experiments" / "longer-requests.csv"
LONGEST_VALUE = 3  # words
LONGEST_PHRASE = max(len(phrase.split()) for phrase in words.PHRASES)

# For each split, its rows and the numbers of conditions that they draw from.
SPLITS = {
    "train": (6000, (1, 2, 2)),
    "validation": (200, (1, 2, 2)),
    "same_length": (300, (1, 2, 2)),
    "longer": (300, (3, 4)),
}
NEW_VALUE_SHARE = 0.25  # of the names and topics outside training
ADJECTIVE_FIRST_SHARE = 0.85  # "unread mail", and not "mail that is unread"
NO_NOUN_SHARE = 0.15  # "unread from Ana"
LEAD_IN_SHARE = 0.12  # "mail that was sent to Ana"


class Condition(NamedTuple):
    """One part of a query, with the source position behind each of its tokens."""

    tokens: Tokens
    positions: tuple[int, ...]


class Requests(Task):
    """Turning a request for mail into a query. The test's requests have more conditions."""

    title = "Requests (generated)"
    summary = "Turn a request for mail into a search query. Training has one or two conditions."
    hint = (
        "Ask for mail that is unread, starred or urgent; from or to someone; about something; in a "
        "folder; on, since or before a day; or with or without attachments."
    )
    unit = "conditions"
    tokenizer = Tokenizer(source_tokens="text", target_tokens="text", lowercase=True)
    generated = tuple(SPLITS)
    headline = "longer"

    @cached_property
    def credit(self) -> str:  # type: ignore[override]
        """Say that the rows are generated, and how the same models do on real requests."""
        generated = "These requests are generated, and easier than real ones."
        coverage = _real_accuracy("calendar-coverage")
        baseline = _real_accuracy("calendar-bilstm")
        if coverage is None or baseline is None:
            return generated
        return (
            f"{generated} On longer calendar requests that people wrote (Okapi), the coverage "
            f"model gets {coverage:.0%} right and the BiLSTM {baseline:.0%}."
        )

    def generate(self, split: str) -> list[Example]:
        return self._distinct_rows[split]

    def solve(self, source: Tokens) -> Example | None:
        """Return the query and its links, or None if the grammar cannot place some word."""
        conditions = read_conditions(source)
        if conditions is None:
            return None
        if not conditions:
            raise InputError(f"This request has no condition. {self.hint}")
        query: list[str] = []
        links: list[tuple[int, ...]] = []
        for condition in conditions:
            if query:
                query.append(AND)
                links.append(())
            query += condition.tokens
            links += [(position,) for position in condition.positions]
        return Example(source, tuple(query), (*links, (len(source),)))

    def length(self, example: Example) -> int:
        return example.target.count(AND) + 1

    def lengths(self) -> list[int]:
        return [1, 2, 3, 4, 5, 6, 7, 8]

    def sample(self, length: int, count: int, rng: random.Random) -> list[Example]:
        return [self._row(write_request(length, NEW_VALUE_SHARE, rng)) for _ in range(count)]

    def showcase(self) -> list[Example]:
        return [self._row(SHOWCASE)]

    def _row(self, request: str) -> Example:
        row = self.solve(Requests.tokenizer.source(request))
        assert row, f"The grammar cannot read its own request: {request}"
        return row

    @cached_property
    def _distinct_rows(self) -> dict[str, list[Example]]:
        """Every split's rows. No request occurs twice among them."""
        rng = self.rng("splits")
        seen: set[Tokens] = set()
        splits: dict[str, list[Example]] = {}
        for name, (size, lengths) in SPLITS.items():
            new_value_share = 0 if name == "train" else NEW_VALUE_SHARE
            rows = splits[name] = []
            while len(rows) < size:
                row = self._row(write_request(rng.choice(lengths), new_value_share, rng))
                if row.source not in seen:
                    seen.add(row.source)
                    rows.append(row)
        return splits


def _real_accuracy(run: str) -> float | None:
    """Return a stored run's test accuracy as the mean of its seeds, or None if it is not stored."""
    if not REAL_SCORES.is_file():
        return None
    accuracies = []
    for row in csv.DictReader(REAL_SCORES.read_text(encoding="utf-8").splitlines()):
        if row["run"] == run and row["split"] == "calendar.test":
            accuracies.append(float(row["sequence_accuracy"]))
    return fmean(accuracies) if accuracies else None


def read_conditions(source: Tokens) -> list[Condition] | None:
    """Return a request's conditions, or None if a word is neither part of one nor a filler."""
    conditions = []
    position = 0
    while position < len(source):
        if condition := _phrase_at(source, position) or _copied_value_at(source, position):
            conditions.append(condition)
            position = condition.positions[-1] + 1
        elif _is_filler(source[position]):
            position += 1
        else:
            return None
    return conditions


def _phrase_at(source: Tokens, start: int) -> Condition | None:
    """Read a fixed phrase. Its first word explains the field, and its last word the value."""
    for last in range(start, min(start + LONGEST_PHRASE, len(source))):
        phrase = " ".join(source[start : last + 1])
        if phrase in words.PHRASES:
            return Condition(tuple(words.PHRASES[phrase].split()), (start, last))
    return None


def _copied_value_at(source: Tokens, start: int) -> Condition | None:
    """Read a preposition, which explains the field, and the words after it, which are copied."""
    if source[start] not in words.FIELDS:
        return None
    first = start + 1
    if first < len(source) and source[first] in words.ARTICLES:
        first += 1
    if first == len(source) or is_punctuation(source[first]) or source[first] in words.FIELDS:
        return None
    end = first + 1
    while end < len(source) and not _ends_value(source, end):
        end += 1
    if end - first > LONGEST_VALUE:
        return None
    field = words.FIELDS[source[start]]
    return Condition((field, *source[first:end]), (start, *range(first, end)))


def _ends_value(source: Tokens, position: int) -> bool:
    word = source[position]
    starts_condition = word in words.FIELDS or _phrase_at(source, position) is not None
    return starts_condition or _is_filler(word) or word in words.NEVER_IN_A_VALUE


def _is_filler(word: str) -> bool:
    return word in words.FILLERS or is_punctuation(word)


def write_request(length: int, new_value_share: float, rng: random.Random) -> str:
    """Return a request with this many conditions, of different kinds and in any order."""
    kinds = rng.sample(words.KINDS, length)
    phrases = [_write_condition(kind, new_value_share, rng) for kind in kinds]
    adjectives = []
    while phrases and phrases[0] in words.ADJECTIVES and rng.random() < ADJECTIVE_FIRST_SHARE:
        adjectives.append(phrases.pop(0))

    opening = rng.choice(words.OPENINGS)
    noun = rng.choice(words.NOUNS)
    if not opening and rng.random() < NO_NOUN_SHARE:
        noun = ""
    lead_ins = words.AFTER_PLURAL if noun.endswith("s") else words.AFTER_SINGULAR
    for place, phrase in enumerate(phrases):
        if noun and rng.random() < LEAD_IN_SHARE:
            phrases[place] = f"{rng.choice(lead_ins)} {phrase}"

    ending = [rng.choice(words.THANKS), rng.choice(words.FINAL_MARKS)]
    return " ".join([opening, *_joined(adjectives, rng), noun, *_joined(phrases, rng), *ending])


def _joined(phrases: list[str], rng: random.Random) -> list[str]:
    """Return the phrases with a comma, an "and" or nothing between each two."""
    parts = phrases[:1]
    for phrase in phrases[1:]:
        parts += [rng.choice(words.JOINS), phrase]
    return parts


def _write_condition(kind: words.Kind, new_value_share: float, rng: random.Random) -> str:
    """Return one way to say a condition of this kind, with a value where it takes one."""
    phrase = rng.choice(kind.phrases)
    if "{}" not in phrase:
        return phrase
    is_new = kind.new_values and rng.random() < new_value_share
    value = rng.choice(kind.new_values if is_new else kind.values)
    surnames = [_surname(rng) for _ in range(value.count("{}"))]
    return phrase.format(value.format(*surnames))


def _surname(rng: random.Random) -> str:
    return rng.choice(words.SURNAME_STARTS) + rng.choice(words.SURNAME_ENDS)
