"""Ask how a rewriting model finds its place: `python -m benchmarks.rewriting_positions [RUN ...]`.

One test scores each symbol of long inputs. The other shows the decoder's queries the states of a
rotated input, and sees whether attention stays at its position or goes with its symbol.
"""

import random
import sys

import torch
from torch import Tensor

import agmodel
from agmodel.data.example import Example
from agmodel.models.base import shifted
from agmodel.models.seq2seq import Seq2Seq
from agmodel.runs.run import Run
from agmodel.tasks.rewriting import forms
from benchmarks.measured import TINY, publish

RUNS = ["rewriting-baseline", "rewriting-paper-baseline", "rewriting-paper-guided"]
ROWS = 4 if TINY else 500
LONG, SCORED_SYMBOLS = 15, (10, 15)  # counted from 1
TRAINED, ROTATION = 10, 3
TOKENS_A_SYMBOL = 3
CPU = torch.device("cpu")


def accuracy_by_symbol(run: Run) -> dict[str, float]:
    """Return how often some symbols of a long input are rewritten rightly."""
    rows = run.task.sample(LONG, ROWS, random.Random(0))
    traces = run.predict([" ".join(row.source) for row in rows])
    accuracies = {}
    for number in SCORED_SYMBOLS:
        steps = slice(TOKENS_A_SYMBOL * (number - 1), TOKENS_A_SYMBOL * number)
        right = 0
        for row, trace in zip(rows, traces, strict=True):
            right += tuple(trace.output[steps]) in forms(row.source[number - 1])
        accuracies[f"Symbol {number} of {LONG}"] = right / ROWS
    return accuracies


def what_attention_follows(run: Run) -> dict[str, float]:
    """Return how often attention on a rotated input keeps its position, and follows its symbol."""
    rows = run.task.sample(TRAINED, ROWS, random.Random(0))
    rotated = [Example(row.source[ROTATION:] + row.source[:ROTATION], ()) for row in rows]
    own = _attended(run, rows, shown=rows)
    on_rotated = _attended(run, rows, shown=rotated)
    symbols_new_position = (own - ROTATION) % TRAINED
    # These symbols still come after the same symbol in the rotated input.
    is_inner = (own > ROTATION) & (own < TRAINED)
    return {
        "Keeps its position": (on_rotated == own)[is_inner].float().mean().item(),
        "Follows its symbol": (on_rotated == symbols_new_position)[is_inner].float().mean().item(),
    }


@torch.no_grad()
def _attended(run: Run, rows: list[Example], shown: list[Example]) -> Tensor:
    """Return the position [row, step] of `shown` that best fits each query made on `rows`."""
    model = run.predictor.model
    assert isinstance(model, Seq2Seq) and model.pre_rnn
    batch = run.predictor.batcher(rows, CPU)
    memory = model.encode(batch.source)
    score = model.encode(run.predictor.batcher(shown, CPU).source).score
    state = model.start(memory)
    positions = []
    for previous in shifted(batch.target).T:
        positions.append(score(state.hidden).argmax(-1))
        _, state = model.step(memory, state, previous, None)
    return torch.stack(positions, dim=1)


def main(names: list[str]) -> None:
    rows = []
    for name in names or RUNS:
        run = agmodel.load(name, device="cpu")
        shares = accuracy_by_symbol(run) | what_attention_follows(run)
        cells = {column: f"{share:.0%}" for column, share in shares.items()}
        rows.append({"Run": f"`{name}`"} | cells)
    publish("rewriting positions", list(rows[0]), [list(row.values()) for row in rows])


if __name__ == "__main__":
    main([argument for argument in sys.argv[1:] if not argument.startswith("--")])
