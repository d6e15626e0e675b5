"""The most that a model can get on a test, since it writes only tokens that it knows or copies."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from agmodel.config.reading import ReadOptions
from agmodel.data.example import MAX_TOKENS, Example, Tokens
from agmodel.data.tokenizer import Tokenizer, each_token, printable
from agmodel.messages import Message, Setting

HIGH_ENOUGH = 0.95
WORTH_A_CHANGE = 0.01  # the least rise for which a setting is named
CEILING = "so the ceiling on accuracy is"


class Change(NamedTuple):
    """Another way to split the text, and the settings that ask for it."""

    tokenizer: Tokenizer
    settings: list[Setting]


def ceiling_notes(
    train: Sequence[Example],
    tests: dict[str, list[Example]],
    options: ReadOptions,
    copying_models: Sequence[str] = (),
) -> Iterator[Message]:
    """Yield a note on each test whose ceiling is low, with a setting that raises it.

    `copying_models` are those to recommend, if the model that is trained cannot copy.
    """
    known = {token for example in train for token in example.target}
    for name, rows in tests.items():
        out_of_reach = [_out_of_reach(row, known) for row in rows]
        lost = list(filter(None, out_of_reach))
        ceiling = 1 - len(lost) / len(rows)
        if ceiling < HIGH_ENOUGH:
            yield Message(
                f"Rows of {name} that need a token that can be neither written nor copied, such as "
                f"{printable(min(lost[0]))}: {len(lost):,} of {len(rows):,} "
                f"({1 - ceiling:.0%}), {CEILING} {ceiling:.0%}.",
                _remedy(known, rows, options, ceiling),
            )
        by_writing = sum(known.issuperset(row.target) for row in rows) / len(rows)
        if copying_models and by_writing < min(HIGH_ENOUGH, ceiling - WORTH_A_CHANGE):
            yield Message(
                f"A model that cannot copy can get at most {by_writing:.0%} of {name}. These can "
                f"copy: {', '.join(copying_models)}."
            )


def _out_of_reach(row: Example, known: set[str]) -> set[str]:
    return set(row.target) - known - set(row.source)


def _remedy(known: set[str], rows: list[Example], options: ReadOptions, ceiling: float) -> Message:
    """Name the mildest change that makes the ceiling high, or else the one that raises it most."""
    best = Message(" Only training rows with those tokens can raise it.")
    for change in _changes(options):
        raised = _ceiling_after(change.tokenizer, known, rows)
        if raised >= ceiling + WORTH_A_CHANGE:
            best = Message(" With ", *change.settings, f" it is {raised:.0%}.")
            ceiling = raised
        if ceiling >= HIGH_ENOUGH:
            break
    return best


def _changes(options: ReadOptions) -> Iterator[Change]:
    """Yield the other ways to split the text, the mildest first."""
    source = options.splitting("source")
    target = options.splitting("target")
    as_text = [split.replace("words", "text") for split in (source, target)]
    for splittings in [source, target], as_text, ["characters", "characters"]:
        settings = _splitting_settings(options, *splittings)
        tokenizer = Tokenizer.model_validate(
            {"source_tokens": splittings[0], "target_tokens": splittings[1]}
        )
        yield Change(tokenizer, settings)
        if not options.lowercase:
            lowered = tokenizer.model_copy(update={"lowercase": True})
            yield Change(lowered, [*settings, Setting("lowercase")])


def _splitting_settings(options: ReadOptions, source: str, target: str) -> list[Setting]:
    """Return the settings to add to the options, so that the two sides are split like this."""
    sides = {"source": source, "target": target}
    changed = [side for side in sides if sides[side] != options.splitting(side)]
    is_set_by_side = options.source_tokens or options.target_tokens
    if len(changed) == 2 and source == target and not is_set_by_side:
        return [Setting("tokens", source)]
    return [Setting(f"{side}_tokens", sides[side]) for side in changed]


def _ceiling_after(tokenizer: Tokenizer, known: set[str], rows: list[Example]) -> float:
    """Return the ceiling if the tokens were split further, or 0 if a row grew too long."""
    source_parts = cache(partial(_parts, tokenizer, side="source"))
    target_parts = cache(partial(_parts, tokenizer, side="target"))
    writable = set(_flat(map(target_parts, known)))
    reachable = 0
    for row in rows:
        source = _flat(map(source_parts, row.source))
        target = _flat(map(target_parts, row.target))
        if max(len(source) + len(row.source), len(target) + len(row.target)) > MAX_TOKENS:
            return 0.0
        reachable += not _out_of_reach(Example(source, target), writable)
    return reachable / len(rows)


def _parts(tokenizer: Tokenizer, token: str, side: str) -> Tokens:
    splitting = tokenizer.source_tokens if side == "source" else tokenizer.target_tokens
    return tuple(each_token(tokenizer.cased(token), splitting))


def _flat(parts: Iterable[Tokens]) -> Tokens:
    return tuple(token for tokens in parts for token in tokens)
