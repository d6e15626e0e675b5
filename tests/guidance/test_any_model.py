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
    for weights in WEIGHTS, WEIGHTS.log():
        layers = (weights[:, None].expand(2, 5, 2, 3),) * 4
        for given in weights, weights.numpy(), weights.tolist(), layers, torch.stack(layers, 1):
            assert agmodel.guidance_loss(given, links).item() == pytest.approx(LOSS)


def padded_attention(dropout, average):
    """The weights of torch's own layer, whose first row has padding at positions 3 and 4."""
    layer = torch.nn.MultiheadAttention(16, 4, dropout, batch_first=True)
    queries, keys = torch.randn(2, 12, 16), torch.randn(2, 5, 16)
    padding = torch.tensor([[False] * 3 + [True] * 2, [False] * 5])
    return layer, layer(queries, keys, keys, padding, average_attn_weights=average)[1]


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("dropout", [0.0, 0.1, 0.5])
def test_gradients_are_finite_under_padding_and_dropout(dropout, average):
    torch.manual_seed(0)
    links = [[(step % 3, step) for step in range(12)]] * 2
    for _ in range(20):
        layer, weights = padded_attention(dropout, average)
        loss = agmodel.guidance_loss(weights, links)
        loss.backward()
        gradient = layer.in_proj_weight.grad
        assert 1 < loss < 3 and gradient.isfinite().all() and gradient.any()
    with pytest.raises(InputError, match=r"\(4, 1\) of row 0 .* masked"):
        agmodel.guidance_loss(weights, [[(4, 1)], []])
    with pytest.raises(InputError, match="probabilities themselves"):
        agmodel.guidance_loss(weights.log(), links)


@pytest.mark.parametrize("mask", [-1e4, -1e9, torch.finfo().min, -torch.inf])
def test_a_link_onto_padding_is_refused_however_that_was_masked(mask):
    scores = torch.tensor([[[1.0, 2.0, mask]]])
    for weights in scores.softmax(-1), scores.log_softmax(-1):
        with pytest.raises(InputError, match="masked"):
            agmodel.guidance_loss(weights, [[(2, 0)]])


def test_raw_scores_are_refused_whatever_their_sign():
    torch.manual_seed(0)
    for _ in range(50):
        scores = torch.randn(2, 4, 2, 6)
        for raw in scores, scores.abs(), -scores.abs(), scores - 10, scores.sigmoid():
            with pytest.raises(InputError, match="raw scores"):
                agmodel.guidance_loss(raw, LINKS)


def test_a_link_between_words_joins_all_their_subwords():
    source, target = [None, 0, 1, 1, None], [0, 0, 1, None]
    expected = [(2, 0), (3, 0), (2, 1), (3, 1), (1, 2)]
    assert agmodel.subword_links([(0, 1), (1, 0)], source, target) == expected
    with pytest.raises(InputError, match="source from 0 to 1"):
        agmodel.subword_links([(2, 0)], source, target)
    with pytest.raises(InputError, match="one row's"):
        agmodel.subword_links([(0, 0)], [source], target)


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
        (WEIGHTS * torch.nan, LINKS, "neither"),
        ((), LINKS, "eager"),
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
        (WEIGHTS.mT, None, r"\[layer, head, step=2, source=3\]"),
        ((WEIGHTS[:, None],) * 2, None, "several inputs"),
        ([[1, 0, 0], [1]], None, "rows of one length"),
        (WEIGHTS[1].log(), None, "from 0 to 1"),
        (WEIGHTS[0], [(0, 2)], "not a link"),
    ],
)
def test_show_refuses_what_does_not_fit(attention, links, message):
    with pytest.raises(InputError, match=message):
        agmodel.show(list("abc"), list("xy"), attention, links)


def test_show_takes_heads_a_batch_of_one_and_a_tuple_of_layers():
    for attention in WEIGHTS, WEIGHTS[None], WEIGHTS[None, None], (WEIGHTS[None],):
        trace = agmodel.show(torch.tensor([[4, 5, 6]]), list("xy"), attention)
        assert trace.heads == [WEIGHTS.tolist()] and trace.input == ("4", "5", "6")


def test_a_trace_holds_lists_and_a_row_for_its_stop_step():
    rows = WEIGHTS[0].bfloat16()
    assert Trace(np.array(["a", "b", "c"]), ["x"], rows) == Trace(list("abc"), ["x"], list(rows))
    with pytest.raises(InputError, match="step=3"):
        Trace(list("abc"), ["x", "y"], rows)
    with pytest.raises(InputError, match="heads"):
        Trace(list("abc"), ["x"], rows, heads=WEIGHTS)
