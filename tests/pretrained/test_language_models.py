"""Decoder-only models: a tiny random one with grouped queries, and GPT-2."""

import re
from datetime import datetime
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from playwright.sync_api import expect

import agmodel
from agmodel import cli
from agmodel.analysis.maps import heatmap_of, spelled_apart
from agmodel.errors import InputError
from agmodel.inference.predictions import predictions
from agmodel.pretrained.pieces import pieces_of
from agmodel.steering import Steering
from benchmarks import browser as real
from benchmarks.browser import cell
from tests.browser.conftest import flip, press, shows
from tests.pretrained.conftest import SENTENCES, bart, fine_tune
from tests.ui.test_pages import TASK_PAGES, visit

TEXT = "the cat sees a dog"
TEMPLATE = "{% for m in messages %}<s>user\n{{ m.content }}</s>\n{% endfor %}<s>model\n"


def llama(folder, template=None, **rules):
    from transformers import GPT2Tokenizer, LlamaConfig, LlamaForCausalLM

    folder.mkdir()
    bart(folder)
    special = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    tokenizer = GPT2Tokenizer.from_pretrained(folder, chat_template=template, **special)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "max_position_embeddings": 64}
    sizes |= {"num_hidden_layers": 3, "num_attention_heads": 4, "num_key_value_heads": 2}
    torch.manual_seed(0)
    config = LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.3, eos_token_id=2, **sizes)
    network = LlamaForCausalLM(config).eval()
    network.generation_config.update(**rules)
    for path in list(folder.iterdir()):  # so that it holds only what save_pretrained writes
        path.unlink()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return network, tokenizer


def imported(parent, **options):
    network, tokenizer = llama(parent / "llama", **options)
    run = agmodel.import_model(parent / "llama", out=parent / "run", progress=False)
    return run, network, tokenizer


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("decoder"))


@pytest.fixture(scope="module")
def run(made):
    return made[0]


@pytest.mark.filterwarnings("ignore:Using the model-agnostic default")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"template": TEMPLATE},
        {"repetition_penalty": 5.0, "max_new_tokens": 9},
        {"max_length": 12},
    ],
)
def test_alone_or_in_a_batch_it_writes_what_the_library_generates(tmp_path, options):
    run, network, tokenizer = imported(tmp_path, **options)
    texts = [TEXT, "the", "a sheep sees"]
    for text in texts:
        turn = [{"role": "user", "content": text}]
        whole = (
            tokenizer.apply_chat_template(turn, tokenize=False) if "template" in options else text
        )
        prompt = tokenizer(whole, return_tensors="pt").input_ids
        written = network.generate(prompt, do_sample=False)[0, prompt.size(1) :].tolist()
        expected = tokenizer.convert_ids_to_tokens([number for number in written if number != 2])
        assert run.predict(text).output == expected
    together = predictions(
        run.predictor, [*map(run.example, texts)], Steering(), 1, lambda *_: None
    )
    assert [one.output for one in together] == [run.predict(text).output for text in texts]


def test_the_map_is_the_librarys_causal_attention(made):
    run, network, tokenizer = made
    trace = run.predict(TEXT, max_length=4)
    assert (
        trace.source
        == [*trace.input, *trace.output[:-1]]
        == [*tokenizer.tokenize(TEXT), *trace.output[:3]]
    )
    network.set_attn_implementation("eager")
    numbers = torch.tensor([tokenizer.convert_tokens_to_ids(trace.source)])
    own = torch.cat(network(numbers, output_attentions=True).attentions).detach().numpy()
    assert np.allclose(trace.heads, own[:, :, -4:], atol=1e-5)
    assert np.allclose(trace.within("source").heads, own[..., :-3, :-3], atol=1e-5)
    assert np.allclose(np.sum(trace.within("output").heads, -1), 1)


def test_forcing_blocking_and_uniform_attention(run):
    own = run.predict(TEXT, max_length=3)
    last = own.prompt  # the first written token
    forced = run.predict(TEXT, attend={1: last}, heads=[(0, 3)], max_length=3)
    assert forced.heads[0][3][1][last] == 1 and forced.heads[0][2][1] == own.heads[0][2][1]
    blocked = np.array(run.predict(TEXT, block=[1, 2], max_length=3).heads)
    kept = np.array(own.heads)[0, :, 0] * [position not in (1, 2) for position in range(last + 2)]
    assert np.allclose(blocked[0, :, 0], kept / kept.sum(-1, keepdims=True), atol=1e-5)
    assert not blocked[..., 1:3].any() and np.allclose(blocked.sum(-1), 1)
    uniform = run.predict(TEXT, attend="uniform", max_length=3).attention
    assert uniform[1] == pytest.approx([*[1 / (last + 1)] * (last + 1), 0])


def test_a_heads_fall_is_what_making_it_uniform_does(run):
    row = run.rank_heads(TEXT, target="the horse").iloc[0]
    steerings = {}, {"attend": "uniform", "heads": [(row.layer, row["head"])]}
    intact, uniform = (
        run.predict(TEXT, target="the horse", **s).log_probability for s in steerings
    )
    assert row.fall == pytest.approx(1 - np.exp(uniform - intact), abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text": "the cat " * 40}, "more than the 64"),
        ({"max_length": 63}, "has room for"),
        ({"target": "the cat " * 31}, "has room for"),
        ({"attend": {0: 30}}, "cannot look at"),
        ({"block": [99]}, "can be blocked"),
        ({"text": "the", "block": range(3)}, "nothing to look at"),
        ({"block": "a"}, "list of positions"),
    ],
)
def test_what_has_no_room_is_refused(run, options, message):
    with pytest.raises(InputError, match=message):
        run.predict(**{"text": TEXT} | options)


def test_a_chat_template_is_folded(tmp_path):
    run = imported(tmp_path, template=TEMPLATE)[0]
    trace = run.predict(TEXT, max_length=1)
    heatmap = heatmap_of(run, trace, words=True)
    assert [heatmap.source[p] for p in heatmap.positions] == [
        "<template>",
        *TEXT.split(),
        "<template>",
    ]
    assert run.task.tokenizer.typed(trace.input)[0] == TEXT


def test_a_run_keeps_a_template_as_it_was_on_its_first_day(tmp_path, monkeypatch):
    from transformers.utils import chat_template_utils

    run = imported(tmp_path, template="{{ strftime_now('%Y') }}" + TEMPLATE)[0]
    source = run.example(TEXT).source
    monkeypatch.setattr(chat_template_utils, "datetime", Mock(now=lambda: datetime(1999, 1, 1)))
    pieces_of.cache_clear()
    assert agmodel.load(run.path).example(TEXT).source == source
    later = agmodel.import_model(tmp_path / "llama", out=tmp_path / "later", progress=False)
    assert later.example(TEXT).source[:4] == tuple("1999") != source[:4]


def test_the_template_can_be_turned_off(tmp_path):
    _, tokenizer = llama(tmp_path / "llama", template=TEMPLATE)
    out = tmp_path / "run"
    cli.main(["import", str(tmp_path / "llama"), "--out", str(out), "--no-chat-template"])
    assert list(agmodel.load(out).example(TEXT).source) == tokenizer.tokenize(TEXT)


def test_every_map_spells_bytes_as_text_and_a_split_character_once(run):
    trace = run.predict("the Zoë", target=" ë")
    assert trace.input[-2:] == ("Ã", "«")
    for heatmap in trace.heatmap(), trace.within("source").heatmap(), heatmap_of(run, trace):
        columns = "".join(heatmap.source[position] for position in heatmap.positions)
        assert columns.replace("…", "").startswith("the Zoë")
    written = [row.wrote for row in trace.within("output").heatmap().rows]
    assert written == [" ", "ë", "…"]
    assert not re.search("[ĠÃ«�]", trace.as_file("map.html").decode())


def test_tokens_that_differ_by_a_space_are_spelled_apart(run):
    assert spelled_apart(run, ["Ġa", "Ġs", "a"]) == ["␣a", "s", "a"]


def test_guidance_moves_its_heads_to_the_links_and_every_page_shows_it(
    run, animals, runs_folder, capsys
):
    recipe = {"steps": 40, "learning_rate": 0.02, "lora_rank": 8, "evaluations": 1}
    tuned = fine_tune(run.settings.pretrained, animals, runs_folder / "tuned", **recipe)
    before, after = tuned.history.query("split == 'validation'").guidance_loss.iloc[[0, -1]]
    assert after < before / 2
    trace = tuned.predict(SENTENCES[1], oracle=True)
    linked = "".join(trace.source[position] for position in trace.guidance[0])
    assert linked == "Ġdog" and trace.looked_at(0) in trace.guidance[0]
    cli.main(["evaluate", str(tuned.path), "--beam", "2", "--json"])
    assert "token_error_rate" in capsys.readouterr().out
    for page in TASK_PAGES:
        assert not visit(page, runs="my-tuned").error


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory):
    """Downloads 550 MB, once."""
    out = tmp_path_factory.mktemp("runs") / "gpt2"
    return agmodel.import_model("openai-community/gpt2", out=out, progress=False)


def test_a_supplied_output_goes_on_with_a_word_or_begins_one(gpt2):
    prompt = "The war lasted from the year 1637 to the year 16"
    own = gpt2.predict(prompt, max_length=1)
    supplied = gpt2.predict(prompt, target=own.text)
    assert supplied.output == own.output and own.text.isdigit()
    assert supplied.log_probability == pytest.approx(own.log_probability, abs=1e-3)
    assert gpt2.predict(prompt, target=" 42").output == ["Ġ42"]
    name = gpt2.predict("Tom handed the basket to", target="Anna")
    assert name.output == ["ĠAnna"] and name.notes == ["Your output was fed as “␣Anna”."]


def test_three_clicks_make_gpt2_say_the_other_name(gpt2):
    if not real.CHROMIUM:
        pytest.skip("there is no Chromium on the PATH")
    with real.serve(gpt2.path.parent) as server, real.chromium() as browser:
        page = real.new_page(browser)
        page.goto(f"{server.url}/attention?runs=my-gpt2")
        shows(page, "writes “Anna”")
        flip(page, "Which heads matter?")
        shows(page, "Head 10.7 looks at “Anna” in the input, but hinders it")
        press(page, "heads that carry it")
        expect(page.locator(".shown")).to_contain_text("9.9")
        expect(page.locator(".tokens")).to_be_in_viewport()
        page.locator(".tokens").get_by_title("Position 3:").click()
        shows(page, "writes “Tom”")
        for picture in cell(page, 0, 3), page.locator(".ranking .head").first:
            expect(picture).to_be_in_viewport(ratio=1)
        assert page.get_by_test_id("stMain").evaluate("main => main.scrollTop") == 0
        press(page, "Reset")
        flip(page, "Block")
        shows(page, "keep all heads")
        page.locator(".tokens").get_by_title("Position 1:").click()
        shows(page, "With “Anna” blocked")

        # "Zoltan" has several pieces.
        query = "input=Then+Zoltan+saw&words=1&blocking=1&edits=0-0&max_length=2"
        page.goto(f"{server.url}/attention?runs=my-gpt2&{query}")
        page.locator(".tokens").get_by_role("button", name="Zoltan").click()
        shows(page, "With “Zoltan” blocked and step 0 looking at “Then”")
        press(page, "Undo")
        shows(page, "With step 0 looking at “Then”, ")
        assert "block=" not in page.url
