"""`align`, `guidance_loss` and `show`, which need no run."""

import math

import numpy as np
import pytest
import torch

import agmodel
from agmodel import InputError, Trace

WEIGHTS = torch.tensor([[[0.5, 0.5, 0], [0.2, 0.8, 0]], [[0.1, 0.3, 0.6], [0.25, 0.25, 0.5]]])
LINKS = [[(1, 1)], [(0, 0), (2, 0), (2, 1)]]
MASK = [[[0, 0, 0], [0, 1, 0]], [[1, 0, 1], [0, 0, 1]]]
LOSS = -(math.log(0.8) + (math.log(0.1) + math.log(0.6)) / 2 + math.log(0.5)) / 3


def test_align_links_each_target_token_and_leaves_an_empty_side_alone():
    words = [[a, b] for a in range(5) for b in range(5) if a != b]
    pairs = [(np.array(pair), torch.tensor(pair[::-1]) + 10) for pair in words]
    assert agmodel.align([([], ["x"]), *pairs]) == [[], *[[(1, 0), (0, 1)]] * 20]
    assert agmodel.align([]) == []


@pytest.mark.parametrize("pairs", [[("a b", "c")], [(["a"],)], ["ab"], [([["a"]], ["b"])], 3])
def test_align_refuses_what_is_not_pairs_of_tokens(pairs):
    with pytest.raises(InputError, match="tokens"):
        agmodel.align(pairs)


@pytest.mark.parametrize(
    "links",
    [LINKS, list(map(set, LINKS)), list(map(np.array, LINKS)), MASK, torch.tensor(MASK).bool()],
)
def test_the_loss_is_a_mean_over_guided_steps_and_heads(links):
    logs = WEIGHTS.log()
    for given in logs, logs.numpy(), logs.tolist(), logs[:, None, None].expand(2, 4, 5, 2, 3):
        assert agmodel.guidance_loss(given, links).item() == pytest.approx(LOSS)


def test_rows_without_links_give_no_loss_and_a_finite_gradient():
    logs = WEIGHTS.log().requires_grad_()
    (loss := agmodel.guidance_loss(logs, [[], []])).backward()
    assert loss == 0 and (logs.grad == 0).all()


def test_with_two_positions_whole_numbers_in_lists_are_pairs():
    logs = torch.tensor([[[0.1, 0.9], [0.8, 0.2]]]).log()
    assert agmodel.guidance_loss(logs, [[[1, 0], [0, 1]]]) == pytest.approx(-math.log(0.72) / 2)
    assert agmodel.guidance_loss(logs, torch.eye(2)[None]) == pytest.approx(-math.log(0.02) / 2)


@pytest.mark.parametrize(
    ("logs", "links", "message"),
    [
        (WEIGHTS[0].log(), LINKS, r"shape \[2, 3\]"),
        (WEIGHTS.log(), LINKS[:1], "links for 1 rows"),
        (WEIGHTS.log(), [[(3, 0)], []], "source from 0 to 2"),
        (WEIGHTS.log(), [[(0, -1)], []], "target from 0 to 1"),
        (WEIGHTS.log(), [(0, 0), (1, 1)], "0 is not a link"),
        (WEIGHTS.log(), [[(2, 0)], []], "masked"),
        (WEIGHTS.log(), torch.ones(2, 3, 2), "step=2, source=3"),
        (WEIGHTS.log(), -WEIGHTS, "0 or more"),
        (WEIGHTS.log(), None, "shape"),
        (WEIGHTS, LINKS, "logarithms"),
    ],
)
def test_the_loss_refuses_what_does_not_fit(logs, links, message):
    with pytest.raises(InputError, match=message):
        agmodel.guidance_loss(logs, links)


def test_show_takes_heads_and_links_and_saves_them(tmp_path):
    attention = WEIGHTS[None].clone().requires_grad_()
    trace = agmodel.show(["a", "<b>", "c"], torch.tensor([7, 8]), attention, links=LINKS[1])
    assert (trace.steps, trace.guidance, trace.heads) == (
        ["7", "8"],
        ((0, 2), (2,)),
        attention.tolist(),
    )
    assert np.array(trace.attention) == pytest.approx(WEIGHTS.mean(0).numpy())
    for suffix, start in {"html": b"<!", "svg": b"<svg", "png": b"\x89PNG", "pdf": b"%PDF"}.items():
        trace.save(path := tmp_path / "new" / f"map.{suffix}")
        assert path.read_bytes().startswith(start)
    with pytest.raises(InputError, match="Cannot write"):
        trace.save(path / "map.html")


@pytest.mark.parametrize(
    ("attention", "links", "message"),
    [
        (WEIGHTS[0].T, None, r"shape \[3, 2\], and should be \[step=2, source=3\]"),
        (WEIGHTS, None, r"\[layer, head, step=2, source=3\]"),
        ([[1, 0, 0], [1]], None, "rows of one length"),
        (WEIGHTS[1].log(), None, "from 0 to 1"),
        (WEIGHTS[0], [(0, 2)], "not a link"),
    ],
)
def test_show_refuses_what_does_not_fit(attention, links, message):
    with pytest.raises(InputError, match=message):
        agmodel.show(list("abc"), list("xy"), attention, links)


def test_a_trace_holds_lists_and_a_row_for_its_stop_step():
    rows = WEIGHTS[0].bfloat16()
    assert Trace(np.array(["a", "b", "c"]), ["x"], rows) == Trace(list("abc"), ["x"], list(rows))
    with pytest.raises(InputError, match="step=3"):
        Trace(list("abc"), ["x", "y"], rows)
    with pytest.raises(InputError, match="heads"):
        Trace(list("abc"), ["x"], rows, heads=WEIGHTS)
