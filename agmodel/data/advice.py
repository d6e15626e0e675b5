"""What to tell someone whose file is refused, or is read in a way that may not be meant."""

import re

from agmodel.config.reading import ReadOptions
from agmodel.data.columns import BOTH_COLUMNS, RowText
from agmodel.data.example import Example, with_several_targets
from agmodel.data.reader.headers import COLUMNS, ROLES, SAMPLE, plain_name
from agmodel.data.reader.table import Table
from agmodel.data.tokenizer import NO_BREAK_SPACE, Tokenizer, printable
from agmodel.messages import Message, Setting

SPELL = "To have them spelled, use"
FEW_WORDS = 20
DELIMITER = re.compile(r"[\t,;]|\|\|\|")
NUMBERED = re.compile(r"\D{0,12}\d+")  # a row's number or id, such as 17 or train-17
ID_NAMES = {"", "id", "idx", "index", "no", "nr", "uid", "guid"}
COLUMN_NAMES = {
    *("text", "sentence", "label", "class", "category", "question", "answer", "query"),
    *("prompt", "completion", "utterance", "lemma", "form", "tags", "reference", "translation"),
}


def check_has_columns(table: Table) -> None:
    """Refuse a file of one text a line, where pairs are needed."""
    if table.format != "lines" or not table.delimiter or not table.records:
        return
    whole = [line for line, cells in table.records if not DELIMITER.search(cells[0])]
    if len(whole) > len(table.records) / 2:
        line = whole[0]
        cause = Message("there is no tab or comma between the columns.")
    else:
        line = table.records[0].line
        cause = Message(
            "there is no tab between the columns, so this reads as one text. If commas or "
            "semicolons do separate them, use ",
            Setting("input_format", "csv"),
            ".",
        )
    raise table.error(
        line,
        cause,
        " A test needs its sources, as training does: put a tab between source and target. If they "
        "are in two files, name those NAME.src and NAME.tgt.",
    )


def check_first_row(table: Table, options: ReadOptions) -> None:
    """Refuse, or else note, a first row that may be a header with names that are not known."""
    if table.header or not table.records:
        return
    line, cells = table.records[0]
    names = set(map(plain_name, cells))
    has_target = all(cells[1:2])
    if not options.columns and names.intersection(COLUMNS) and has_target:
        raise table.error(
            line,
            "this looks like a header, but does not name both source and target. Choose them with ",
            BOTH_COLUMNS,
            " or, if it is an example, put a header above it.",
        )
    if (names.intersection(ROLES) and options.columns) or _starts_with_header(table):
        table.note(f"Line {line} is read as a row. If it is a header, name the columns.")


def likely_cause(row: RowText, tokenizer: Tokenizer, table: Table) -> Message:
    """Return advice for a row whose guidance cannot be read, to follow the error."""
    has_letters = re.search(r"[^\W\d_p]", row.guidance)  # but for the p of a possible link
    if not has_letters and NO_BREAK_SPACE.search(row.source + row.target):
        return Message(" The line holds a no-break space, which does not split a word.")
    if not (has_letters or re.fullmatch(r"[-\d.]+", row.guidance)):
        return Message()
    if table.header or tokenizer.has_features or not has_letters or _starts_with_header(table):
        return _advice_to_drop_column(table)
    if _features_separator(row.target) and not _features_separator(row.guidance):
        return Message(" If column 2 holds features, say so: ", _as_features(2, row.target), ".")
    if _features_separator(row.guidance) or re.fullmatch("[A-Z]+", row.guidance):
        return Message(
            " If that column holds features, say so, as for a SIGMORPHON file: ",
            _as_features(3, row.guidance),
            ".",
            _advice_to_drop_column(table),
        )
    return _advice_to_drop_column(table)


def check_not_counts(table: Table, rows: list[RowText], examples: list[Example]) -> None:
    """Refuse a third column that seems to hold counts, though it was read as guidance.

    Beside a source of one word, a count of 1 would pass as the position of the end marker.
    """
    pairs = zip(rows, examples, strict=True)
    guided = [(row, example) for row, example in pairs if example.guidance]
    if not all(row.guidance.isdecimal() and int(row.guidance) for row, _ in guided):
        return
    to_the_end = [row for row, example in guided if int(row.guidance) == len(example.source)]
    if len(to_the_end) > len(guided) / 2:
        raise table.error(
            to_the_end[0].line,
            "as guidance, column 3 would point past the source's last token.",
            _advice_to_drop_column(table),
        )


def note_likely_mistakes(table: Table, examples: list[Example], tokenizer: Tokenizer) -> None:
    """Note what fits the rules, yet may not be what was meant."""
    if _seems_counted_from_one(examples):
        table.note("The guidance never uses 0, as if counted from 1. Positions count from 0.")
    if tokenizer.has_features and any(example.guidance for example in examples):
        table.note(
            "The features come first in a source, so the guidance's positions count them too."
        )
    tokens = {token for example in examples for token in example.source + example.target}
    if joined := min(filter(NO_BREAK_SPACE.search, tokens), default=None):
        table.note(f"A no-break space is not read as a space, as in the token {printable(joined)}.")
    if several := with_several_targets(examples):
        table.note(
            f"Sources that repeat with other targets: {len(several):,}. Only one row of each can "
            "come out right, so the scores include any_answer_accuracy."
        )


def note_unspelled(table: Table, examples: list[Example], tokenizer: Tokenizer) -> None:
    """Note a training file whose words are likely meant as sequences of letters."""
    one_word_targets = sum(len(example.target) == 1 for example in examples) > len(examples) / 2
    words = {example.source for example in examples if len(example.source) == 1}
    one_word_sources = len(words) > max(len(examples) / 2, FEW_WORDS)
    if one_word_targets and tokenizer.has_features and tokenizer.target_tokens != "characters":
        table.note(f"Most targets are one word. {SPELL} ", Setting("tokens", "characters"), ".")
    elif one_word_sources and tokenizer.source_tokens != "characters":
        table.note(
            f"Most sources are one word, which can only be memorised. {SPELL} ",
            Setting("tokens" if one_word_targets else "source_tokens", "characters"),
            ".",
        )


def _seems_counted_from_one(examples: list[Example]) -> bool:
    """Say whether no link uses position 0, while others look shifted by one."""
    reaches_end = False
    links_first_step = False
    is_guided = False
    for example in examples:
        if not example.guidance:
            continue
        positions = set().union(*example.guidance[:-1])
        if 0 in positions:
            return False
        is_guided = True
        reaches_end |= len(example.source) in positions
        links_first_step |= bool(example.guidance[0])
    return is_guided and (reaches_end or not links_first_step)


def _advice_to_drop_column(table: Table) -> Message:
    """Say how to read the file without its third column as guidance."""
    first = table.records[0]
    if table.header:
        return Message()
    if _starts_with_header(table):
        names = ", ".join(filter(None, first.cells))
        advice = f" If line {first.line} is a header, choose from its names ({names}) with "
        return Message(advice, BOTH_COLUMNS, ".")
    if _are_numbered([record.cells[0] for record in table.records[:SAMPLE]]):
        columns = Setting("source_column", 2), Setting("target_column", 3)
        return Message(" If column 1 only numbers the rows, leave it out: ", *columns, ".")
    columns = Setting("source_column", 1), Setting("target_column", 2)
    return Message(" If that column holds no links, leave it out: ", *columns, ".")


def _starts_with_header(table: Table) -> bool:
    """Say whether the first row has common names of columns, or stands above a column of ids."""
    if table.header:
        return False
    names = [cell.lower() for cell in table.records[0].cells]
    if len(COLUMN_NAMES.intersection(names)) > 1:
        return True
    below = [record.cells[0] for record in table.records[1:SAMPLE]]
    is_above_ids = _are_numbered(below) and not NUMBERED.fullmatch(names[0])
    return len(names) > 2 and (names[0] in ID_NAMES or is_above_ids)


def _are_numbered(cells: list[str]) -> bool:
    """Say whether the cells are distinct ids, such as 17 or train-17."""
    are_ids = all(NUMBERED.fullmatch(cell) and " " not in cell for cell in cells)
    return are_ids and len(set(cells)) == len(cells) > 1


def _features_separator(cell: str) -> str:
    """Return what stands between the features of N;PL or pos=N,num=PL, if the cell is like them."""
    if " " in cell:
        return ""
    separators = ";,|" if "=" in cell or cell.isupper() else ";"
    return next((separator for separator in separators if separator in cell), "")


def _as_features(column: int, cell: str) -> Message:
    """Return the settings that read this column as features."""
    settings = [Setting("features_column", column)]
    separator = _features_separator(cell)
    if separator not in ("", ";"):
        settings.append(Setting("features_separator", separator))
    return Message(*settings, Setting("tokens", "characters"))
