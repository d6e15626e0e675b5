"""Refusing, before it starts, a run that would not fit in memory."""

from agmodel.config import Settings
from agmodel.data.example import Example
from agmodel.errors import InputError

BATCH_BYTES = 4 * 2**30
VOCABULARY_WEIGHTS = 10**8  # with gradients and Adam's state, about 3 GB


def check_memory(settings: Settings, train: list[Example]) -> None:
    """Backpropagation keeps a vector for each pair of step and position, and each step's logits."""
    steps = max(len(row.target) for row in train) + 1
    positions = max(len(row.source) for row in train) + 1
    pairwise = dict(settings).get("alignment", "dot") != "dot"
    outputs = len({token for row in train for token in row.target})
    floats = steps * (
        positions * (settings.hidden if pairwise else 16) + 16 * settings.hidden + 4 * outputs
    )
    tokens = outputs + len({token for row in train for token in row.source})
    if tokens * max(settings.hidden, settings.embedding) > VOCABULARY_WEIGHTS:
        raise InputError(
            f"With {tokens:,} different tokens, the model would be too large. Use hidden and "
            f"embedding sizes of {VOCABULARY_WEIGHTS // tokens} or less, or smaller tokens."
        )
    fitting = BATCH_BYTES // (4 * floats)
    if min(settings.batch_size, len(train)) > fitting:
        advice = f"a batch size of {fitting} or less" if fitting else "a smaller hidden size"
        raise InputError(
            f"With rows of up to {max(steps, positions) - 1:,} tokens, a batch would take over "
            f"{BATCH_BYTES // 2**30} GB. Use {advice}."
        )
