"""What to tell someone whose file is refused, or is read in a way that may not be meant."""

import re
from collections.abc import Iterator

from agmodel.data.columns import Row
from agmodel.data.example import Example, with_several_targets
from agmodel.data.formats import LineError, Lines
from agmodel.data.tokenizer import NO_BREAK_SPACE, Tokenizer, escaped

NOT_LINKS = "If that column holds no links, leave it out: --source-column 1 --target-column 2."
SPELL = "To have them spelled, give"
FEW_WORDS = 20
DELIMITER = re.compile(r"[\t,;]|\|\|\|")


def likely_cause(row: Row, tokenizer: Tokenizer) -> str:
    """Of guidance that cannot be read."""
    has_letters = re.search(r"[^\W\d_p]", row.guidance)  # but for the p of a possible link
    if has_letters and not tokenizer.has_features:
        if ";" in row.target and " " not in row.target and ";" not in row.guidance:
            return " If column 2 holds features, say so: --features-column 2 --tokens characters."
        if " " not in row.guidance and (";" in row.guidance or row.guidance.isupper()):
            return (
                " If that column holds features, say so, as for a SIGMORPHON file: "
                f"--features-column 3 --tokens characters. {NOT_LINKS}"
            )
    if not has_letters and NO_BREAK_SPACE.search(row.source + row.target):
        return " The line holds a no-break space, which does not split a word."
    return f" {NOT_LINKS}" if has_letters or re.fullmatch(r"[-\d.]+", row.guidance) else ""


def check_not_counts(rows: list[Row], examples: list[Example]) -> None:
    """Beside one word, a count of 1 is a valid position: that of the end marker."""
    guided = [(row, e) for row, e in zip(rows, examples, strict=True) if e.guidance]
    if all(row.guidance.isdecimal() and int(row.guidance) for row, _ in guided):
        to_the_end = [row for row, e in guided if int(row.guidance) == len(e.source)]
        if len(to_the_end) > len(guided) / 2:
            raise LineError(
                to_the_end[0].line,
                f"as guidance, column 3 would point past the source's last token. {NOT_LINKS}",
            )


def without_columns(lines: Lines) -> LineError | None:
    """The cause of whatever else went wrong, if most lines cannot be split at all."""
    whole = [number for number, line in lines if not DELIMITER.search(line)]
    first = lines[0][1] if lines else ""
    if len(whole) <= len(lines) / 2 or first.lstrip().startswith(("IN:", "{", "[")):
        return None
    return LineError(
        whole[0],
        "there is no tab or comma between the columns. Put a tab between source and target. If "
        "the targets are in a file of their own, name the two NAME.src and NAME.tgt, or give "
        "--source-suffix and --target-suffix.",
    )


def doubts(examples: list[Example], tokenizer: Tokenizer) -> Iterator[str]:
    """Notes on what fits the rules, yet may not be what was meant."""
    guided = [(len(e.source), e.guidance[:-1]) for e in examples if e.guidance]
    if guided and not any(0 in step for _, steps in guided for step in steps):
        reaches_end = any(end in step for end, steps in guided for step in steps)
        if reaches_end or not any(steps[0] for _, steps in guided):
            yield "The guidance never uses 0, as if counted from 1. Positions count from 0."
    if guided and tokenizer.has_features:
        yield "The features come first in a source, so the guidance's positions count them too."
    tokens = {token for example in examples for token in example.source + example.target}
    if joined := min(filter(NO_BREAK_SPACE.search, tokens), default=None):
        yield f"A no-break space is not read as a space, as in the token {escaped(joined)}."
    if several := with_several_targets(examples):
        yield (
            f"Sources that repeat with other targets: {len(several):,}. Only one row of each can "
            "come out right, so evaluate also gives any_answer_accuracy."
        )


def unspelled(examples: list[Example], tokenizer: Tokenizer) -> Iterator[str]:
    """Of a training file whose words are likely meant as sequences of letters."""
    single = sum(len(example.target) == 1 for example in examples) > len(examples) / 2
    words = {example.source for example in examples if len(example.source) == 1}
    if single and tokenizer.has_features and tokenizer.target_tokens != "characters":
        yield f"Most targets are one word. {SPELL} --tokens characters."
    elif len(words) > max(len(examples) / 2, FEW_WORDS) and tokenizer.source_tokens != "characters":
        flag = "--tokens" if single else "--source-tokens"
        yield f"Most sources are one word, which can only be memorised. {SPELL} {flag} characters."
