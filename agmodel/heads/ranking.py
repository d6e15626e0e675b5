"""Which heads matter: a table with a row for each head, on one input or over several."""

import math
import random
from collections.abc import Sequence
from numbers import Integral
from statistics import fmean

import numpy as np
import pandas as pd
import torch

from agmodel.data.example import Example, Tokens
from agmodel.errors import InputError
from agmodel.heads.ablation import HeadMeasures, measure, trials
from agmodel.inference import tracing
from agmodel.inference.predictor import Predictor
from agmodel.links import Links
from agmodel.progress import Progress
from agmodel.steering import Steering

MOST_ROWS = 200
BUDGET = 1e12  # weights × tokens × trials for a split: about half a minute on one core


def of_input(
    predictor: Predictor,
    example: Example,
    target: str | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Rank the heads for `target`, or else for the answer, or else for the model's own output."""
    known = bool(example.target) and target is None
    if target is None:
        predictor = predictor.for_ranking()
    trace = tracing.trace(predictor, example, Steering(), target=target)
    if known:
        output = tuple(trace.answer or ())
        links = trace.guidance
    else:
        output = tuple(trace.output)
        links = None
    copies = () if links else _copy_links(example.source, output)
    row = Example(example.source, output, links or copies or None)
    stops = known or trace.ending == "stopped"
    table = ranking(predictor, [row], measure(predictor, [row], stops, progress))
    inferred = bool(links) and trace.inferred
    words = [text for text, _ in predictor.task.tokenizer.words(output)]
    table["output"] = "" if known else trace.text or " ".join(words)
    return table.assign(own_output=not known, inferred=inferred, copied=bool(copies))


def _copy_links(source: Tokens, output: Tokens) -> Links:
    """Link each step to its own token in the source, if all of the output stands there."""
    links = []
    for token in output:
        links.append(tuple(position for position, read in enumerate(source) if read == token))
    return tuple(links) if all(links) else ()


def of_rows(predictor: Predictor, rows: Sequence[Example], count: int | None) -> pd.DataFrame:
    """Rank the heads over a sample of these rows."""
    examples = sample(predictor, rows, count)
    return ranking(predictor, examples, measure(predictor, examples))


def sample(
    predictor: Predictor, rows: Sequence[Example], count: int | None = None
) -> tuple[Example, ...]:
    """Draw `count` rows, by default as many as the model's cost allows.

    A smaller sample is part of a larger one.
    """
    if count is None:
        weights = sum(weight.numel() for weight in predictor.model.parameters())
        tokens = fmean(len(row.source) + len(row.target) + 2 for row in rows)
        affordable = BUDGET / (weights * tokens * len(trials(predictor.model)))
        count = min(max(int(affordable), 1), MOST_ROWS)
    if not isinstance(count, Integral) or count < 1:
        raise InputError(f"rows must be a whole number from 1 up, not {count!r}.")
    return tuple(random.Random(0).sample(rows, len(rows))[:count])


def ranking(
    predictor: Predictor, examples: Sequence[Example], measured: Sequence[HeadMeasures]
) -> pd.DataFrame:
    """Return the table of means over the examples, with the head that matters most first."""
    model = predictor.model
    each = HeadMeasures(*map(torch.stack, zip(*measured, strict=True)))
    # As logarithms, so that a fall shows even where the probabilities are too small for a float.
    intact = _log_mean(each.intact)
    head_uniform = _log_mean(each.head_uniform)
    layer_uniform = _log_mean(each.layer_uniform)
    heads = list(np.ndindex(model.layers, model.heads))
    guided = model.guided_heads if model.settings.supervision == "guided" else ()
    table = pd.DataFrame(heads, columns=["layer", "head"]).assign(
        guided=[head in guided for head in heads],
        agreement=each.agreement.nanmean(0).flatten().tolist(),
        tracking=each.tracking.mean(0).flatten().tolist(),
        fall=1 - np.exp(head_uniform - intact).ravel(),
        layer_fall=1 - np.exp(layer_uniform - intact).repeat(model.heads),
        probability=np.exp(intact),
        rows=len(examples),
        own_output=False,
        output="",
        copied=False,
        inferred=any(map(predictor.task.is_inferred, examples)),
    )
    return table.sort_values("fall", ascending=False, kind="stable", ignore_index=True)


def _log_mean(log_probabilities: torch.Tensor) -> np.ndarray:
    """Return the logarithm of the mean probability over the first axis."""
    return (log_probabilities.logsumexp(0) - math.log(len(log_probabilities))).numpy()
