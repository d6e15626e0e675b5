import numpy as np
import pytest

from agmodel.data.example import Example
from agmodel.heads import ranking
from tests.heads.test_heads import plain_chance


@pytest.mark.parametrize("kind", ["imported", "tuned"])
def test_a_padded_batch_ranks_heads_as_single_rows_do(kind, request):
    run = request.getfixturevalue(kind)
    spell = run.task.tokenizer.retokenized
    rows = [("the cat", "a sheep sees the dog"), ("the rabbit sees a horse", "dog")]
    examples = [spell(Example(tuple(a.split()), tuple(b.split()))) for a, b in rows]

    def chance(uniform):
        return np.mean([plain_chance(run, example, uniform)[0] for example in examples])

    table = ranking.of_rows(run.predictor, examples, 2)
    assert table.fall.abs().max() > 0.01
    for layer, head, fall in zip(table.layer, table["head"], table.fall, strict=True):
        assert 1 - fall == pytest.approx(chance([(layer, head)]) / chance([]), rel=1e-3)
