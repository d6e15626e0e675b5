"""From what a person types to an example that a run can decode."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

from agmodel.data.example import Example, Tokens
from agmodel.errors import InputError, nearest
from agmodel.runs.stored import StoredRun


def is_list(texts: object) -> bool:
    """Tell whether this holds several texts in an order, as a list or a pandas column does."""
    return isinstance(texts, Iterable) and not isinstance(texts, str | bytes | Set | Mapping)


def typed_examples(run: StoredRun, texts: Any, features: Any) -> list[Example]:
    """Return an example for each text. `features` holds for all, or is a list as long."""
    texts = list(texts)
    features = list(features) if is_list(features) else [features or ""] * len(texts)
    if len(features) != len(texts):
        raise InputError(f"There are {len(texts)} inputs, but features for {len(features)}.")
    examples = []
    for index, (text, its_features) in enumerate(zip(texts, features, strict=True)):
        try:
            examples.append(typed_example(run, text, its_features))
        except InputError as error:
            raise InputError(f"The input at index {index}: ", error.message) from None
    return examples


def typed_example(run: StoredRun, text: object, features: object) -> Example:
    """Return the example for a text, with its answer if the run's rows or its task know it."""
    task, data = run.task, run.record.data
    if not (isinstance(text, str) and isinstance(features, str)):
        raise InputError('The input and its features must be text, such as "Haus" and "N;DAT;PL".')
    is_feature = data.tokenizer.is_feature
    source = data.tokenizer.entered(text, features)
    if all(map(is_feature, source)):
        raise InputError(f"The input is empty. {task.hint}")
    found = task.find(source) if task.corpus else None
    if found:
        return task.with_guidance(found[1])
    needs_features = data.feature_sets and "" not in data.feature_sets
    if needs_features and not data.tokenizer.features(source):
        raise InputError(
            f"This model needs features with its input, such as {data.feature_sets[0]}."
        )
    if not data.tokenizer.subwords:
        _check_tokens(run, source)
    return task.solve(source) or Example(source, ())


def _check_tokens(run: StoredRun, source: Tokens) -> None:
    """Refuse a token that the model neither knows nor can copy."""
    task, data = run.task, run.record.data
    is_feature = data.tokenizer.is_feature
    for token in source:
        if token in data.source_vocabulary or (run.settings.kind.copies and not is_feature(token)):
            continue
        alike = [
            known for known in data.source_vocabulary if is_feature(known) == is_feature(token)
        ]
        near = " ".join(nearest(token, alike))
        kind = "feature" if is_feature(token) else "token"
        raise InputError(
            f"'{token}' is not a {kind} that this model knows. Nearest: {near}. {task.hint}"
        )
