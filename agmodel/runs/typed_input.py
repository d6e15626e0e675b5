"""From what a person types to an example that a run can decode."""

from agmodel.data.example import Example
from agmodel.errors import InputError, nearest
from agmodel.runs.stored import StoredRun


def typed_example(run: StoredRun, text: str, features: str) -> Example:
    task, data = run.task, run.record.data
    if not (isinstance(text, str) and isinstance(features, str)):
        raise InputError('The input and its features must be text, such as "Haus" and "N;DAT;PL".')
    is_feature, source = data.tokenizer.is_feature, data.tokenizer.entered(text, features)
    if all(map(is_feature, source)):
        raise InputError(f"The input is empty. {task.hint}")
    if task.corpus and (found := task.find(source)):
        return task.with_guidance(found[1])
    if data.feature_sets and "" not in data.feature_sets and not data.tokenizer.features(source):
        raise InputError(
            f"This model needs features with its input, such as {data.feature_sets[0]}."
        )
    for token in () if data.tokenizer.subwords else source:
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
    return task.solve(source) or Example(source, ())
