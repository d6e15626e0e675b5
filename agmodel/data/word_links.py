"""Links that count a text's space-separated words, moved onto its `text` tokens."""

from agmodel.data.columns import RowText
from agmodel.data.example import LINK, format_guidance, parse_guidance
from agmodel.data.punctuation import is_punctuation, split_edges
from agmodel.data.reader.table import Table
from agmodel.data.tokenizer import Tokenizer
from agmodel.errors import InputError


def with_token_links(table: Table, rows: list[RowText], tokenizer: Tokenizer) -> list[RowText]:
    """Return the rows with links that count tokens.

    Aligners and people count the words between spaces, and `agmodel align` counts tokens. So a
    file's links are taken to count words if every one of them can.
    """
    if "text" not in (tokenizer.source_tokens, tokenizer.target_tokens):
        return rows
    moved = []
    for row in rows:
        try:
            moved.append(_links_moved_to_tokens(row, tokenizer))
        except InputError:
            if _fits_tokens(row, tokenizer):
                table.note(
                    f"The links of line {row.line} do not fit its words, so all links are taken to "
                    "count punctuation marks as tokens."
                )
                return rows
            moved.append(row)  # it is malformed either way, and is rejected later
    if moved != rows:
        table.note("Its links count the words between spaces, so punctuation has none.")
    return moved


def _fits_tokens(row: RowText, tokenizer: Tokenizer) -> bool:
    try:
        source = tokenizer.source(row.source, row.features)
        parse_guidance(row.guidance, len(source), len(tokenizer.target(row.target)))
    except InputError:
        return False
    return True


def _links_moved_to_tokens(row: RowText, tokenizer: Tokenizer) -> RowText:
    """Return the row with its links counting tokens, where they counted words.

    Raise an InputError if they do not fit its words.
    """
    if not row.guidance:
        return row
    source = tokenizer.source(row.source, row.features)
    target = tokenizer.target(row.target)
    positions = list(range(len(source)))
    steps = list(range(len(target)))
    if tokenizer.source_tokens == "text":
        features = len(tokenizer.features(source))
        positions[features:] = [features + place for place in _word_places(row.source)]
    if tokenizer.target_tokens == "text":
        steps = _word_places(row.target)
    guidance = parse_guidance(row.guidance, len(positions), len(steps))
    if guidance is None or (len(positions), len(steps)) == (len(source), len(target)):
        return row

    if links := LINK.findall(row.guidance):
        if any(int(s) == len(positions) or int(t) == len(steps) for s, _, t in links):
            raise InputError("An aligner links words alone, and never the end of a sentence.")
        written = [f"{positions[int(s)]}{sign}{steps[int(t)]}" for s, sign, t in links]
        return row._replace(guidance=" ".join(written))
    positions.append(len(source))  # the end marker
    steps.append(len(target))  # the stop step
    by_token: list[tuple[int, ...]] = [()] * (len(target) + 1)
    for step, linked in zip(steps, guidance, strict=True):
        by_token[step] = tuple(positions[word] for word in linked)
    return row._replace(guidance=format_guidance(tuple(by_token)))


def _word_places(text: str) -> list[int]:
    """Return the place of each word among the text's tokens."""
    places, start = [], 0
    for word in text.split():
        are_marks = [is_punctuation(token) for token in split_edges(word)]
        places.append(start if all(are_marks) else start + are_marks.index(False))
        start += len(are_marks)
    return places
