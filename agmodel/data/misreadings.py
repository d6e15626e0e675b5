"""Refusing a system's outputs when a plainly different reading of them would score far higher.

A system that is only bad gains nothing from any of these readings, so it keeps its low score.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import median

from agmodel.data.files import DataFile
from agmodel.data.reader.table import Table
from agmodel.data.tokenizer import Tokenizer, each_token
from agmodel.errors import InputError
from agmodel.messages import Message, Setting

SCORE = r"[(\[]?[-+]?\d{1,9}\.\d+(?:e[-+]?\d+)?[)\]]?"
SCORE_BEFORE = re.compile(rf"^(?:(?:[A-Z]-)?\d+[\s,;:|]+)?{SCORE}[\s,;:|]+")
SCORE_AFTER = re.compile(rf"[\s,;:|]{SCORE}$")
NUMBER_BEFORE = re.compile(r"^-?\d+[.)]?[\s,;:|]+(?=[^\d\s])")
SUBWORD_MARKS = re.compile(r"@@|##|[▁Ġ]")
SPECIAL_TOKENS = re.compile(
    r"</?s>|<(?:pad|eos|bos|sos|stop|end)>|<\|\w+\|>|\[(?:SEP|CLS|PAD)\]", re.I
)
SPACE_TOKENS = re.compile(r"<space>|(?<!\S)[_␣](?!\S)")
QUOTES = re.compile(r"""^(["'])(.*)\1$""", re.DOTALL)
FEWEST_GAINED = 2  # rows, since one may be chance
SPARSE = 100  # possible answers for each row, above which a wrong output is no other row's answer


def squashed(text: str) -> str:
    """Return the text without its case and its spaces."""
    return "".join(unicodedata.normalize("NFC", text).lower().split())


def check_reading(table: Table, texts: list[str], tokenizer: Tokenizer, test: DataFile) -> None:
    """Refuse outputs that are far more often right without their spaces, marks or scores."""

    def tokens(text: str) -> tuple[str, ...]:
        return tuple(each_token(tokenizer.cased(text), tokenizer.target_tokens))

    def unspaced(text: str) -> str:
        return "".join("".join(tokens(text)).split())

    pairs = list(zip(texts, test.rows, strict=True))
    wrong = [(text, row) for text, row in pairs if tokens(text) != tokens(row.target)]
    right = len(pairs) - len(wrong)

    def gained(change: Callable[[str], str], key: Callable[[str], object]) -> list[str]:
        """Return the outputs that become right. If the source would too, that is the task."""
        return [
            text for text, row in wrong if key(change(text)) == key(row.target) != key(row.source)
        ]

    readings: list[tuple[str, Callable[[str], str]]] = [
        (
            "the spaces between letters or around punctuation",
            lambda text: SPACE_TOKENS.sub("", text),
        ),
        ("the score before each output", lambda text: SCORE_BEFORE.sub("", text)),
        ("the number before each output", lambda text: NUMBER_BEFORE.sub("", text)),
        ("the score after each output", lambda text: SCORE_AFTER.sub("", text)),
        ("the marks between subwords", lambda text: SUBWORD_MARKS.sub("", text)),
        ("special tokens such as </s>", lambda text: SPECIAL_TOKENS.sub("", text)),
        ("the quotes around each output", lambda text: QUOTES.sub(r"\2", text)),
    ]
    for what, change in readings:
        found = gained(change, unspaced)
        if _is_far_higher(right, len(found), len(pairs), least_share=0.05):
            raise InputError(
                f"{table.name} seems to be written otherwise than the answers. Without {what}, as "
                f"in “{found[0][:60]}”, {_rise(right, len(found), len(pairs))}. Write the outputs "
                "as the answers are written.",
                _splitting_advice(found, wrong_answers=[row.target for _, row in wrong]),
            )
    found = gained(str, squashed)
    if _is_far_higher(right, len(found), len(pairs), least_share=0.05):
        table.note(
            f"If case were ignored, {_rise(right, len(found), len(pairs))}. For that, train and "
            "score with ",
            Setting("lowercase"),
            ".",
        )


def check_order(table: Table, texts: list[str], test: DataFile) -> None:
    """Refuse outputs that are the answers to other rows."""
    answers = [squashed(row.target) for row in test.rows]
    if len(set(answers)) < len(answers) / 2:  # among a few labels, any mistake is another's answer
        return
    right = 0
    unplaced: Counter[str] = Counter()
    unanswered: Counter[str] = Counter()
    for output, answer in zip(map(squashed, texts), answers, strict=True):
        if output == answer:
            right += 1
        elif sorted(output) != sorted(answer):  # or it is its own row's, with parts out of order
            unplaced[output] += 1
            unanswered[answer] += 1
    moved = (unplaced & unanswered).total()

    letters = len(set().union(*answers))
    length = min(int(median(map(len, answers))), 50)
    is_sparse = letters**length > SPARSE * len(answers)
    is_nearly_all = right + moved >= 0.9 * len(answers)
    if (is_sparse or is_nearly_all) and _is_far_higher(right, moved, len(answers), least_share=0.2):
        raise InputError(
            f"{table.name} seems to hold the answers in another order: if each output stood in its "
            f"row, {_rise(right, moved, len(answers))}. Sort them as {test.table.name} is. If they "
            "are in order, show it by putting each row's source and a tab before its output."
        )


def _is_far_higher(right: int, gained: int, rows: int, least_share: float) -> bool:
    """Say whether the gain is a quarter of all rows, or doubles the score and is not tiny."""
    doubles = gained >= right and gained >= least_share * rows
    return gained >= FEWEST_GAINED and (doubles or gained >= rows / 4)


def _rise(right: int, gained: int, rows: int) -> str:
    return f"{(right + gained) / rows:.0%} would be right, and not {right / rows:.0%}"


def _splitting_advice(outputs: Sequence[str], wrong_answers: Sequence[str]) -> Message:
    """Offer text tokens, if these outputs differ from answers only in spaces at punctuation."""
    answers = {tuple(each_token(answer, "text")) for answer in wrong_answers}
    if all(tuple(each_token(output, "text")) in answers for output in outputs):
        return Message(" Or train and score with ", Setting("target_tokens", "text"), ".")
    return Message()
