"""`guidance_loss`, `subword_links` and `show` on the tensors of transformers itself."""

import re

import pytest
import torch

import agmodel
from tests.conftest import ROOT


@pytest.fixture(scope="module")
def example():
    """The names that the manual's fine-tuning step leaves behind."""
    manual = (ROOT / "docs" / "your-model.md").read_text(encoding="utf-8")
    names = {}
    torch.manual_seed(0)
    exec(re.search(r"```py\n(.*?)```", manual, re.DOTALL)[1], names)
    return names


def test_the_manuals_step_moves_the_attention_of_t5_towards_the_links(example):
    model, inputs, labels = example["model"], example["inputs"], example["labels"]
    assert not inputs.attention_mask.all() and (labels == -100).any()
    assert (example["outputs"].cross_attentions[-1][0] == 0).any()  # by dropout
    assert all(weight.grad.isfinite().all() for weight in model.parameters())
    losses = []
    for network in (
        type(model).from_pretrained(model.name_or_path, attn_implementation="eager"),
        model,
    ):
        layers = network.eval()(**inputs, labels=labels, output_attentions=True).cross_attentions
        losses.append(agmodel.guidance_loss(layers[-1], example["links"]).item())
    assert losses[1] < losses[0] - 0.05


@torch.no_grad()
def test_show_takes_the_layers_of_a_pass_and_of_generate(example):
    model, tokenizer = example["model"].eval(), example["tokenizer"]
    inputs = tokenizer("translate English to German: red sofa", return_tensors="pt")
    options = {"output_attentions": True, "return_dict_in_generate": True, "max_new_tokens": 3}
    generated = model.generate(**inputs, **options)
    written = generated.sequences[:, 1:]
    fed = model(**inputs, labels=written.contiguous(), output_attentions=True)
    by_step = agmodel.show(inputs.tokens(), written, generated.cross_attentions)
    at_once = agmodel.show(inputs.tokens(), written, fed.cross_attentions)
    assert list(at_once.input) == inputs.tokens()
    assert torch.allclose(torch.tensor(by_step.heads), torch.cat(fed.cross_attentions), atol=1e-4)
    assert torch.equal(torch.tensor(at_once.heads), torch.cat(fed.cross_attentions))
