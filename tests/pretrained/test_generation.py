"""An imported model writes what the library's `generate` does, or is refused."""

import pytest
from transformers import T5GemmaConfig
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

import agmodel
from agmodel.data.example import Example
from agmodel.errors import InputError
from agmodel.inference import predictor
from agmodel.inference.metrics import score
from agmodel.inference.predictions import predictions
from agmodel.pretrained import attention
from agmodel.steering import Steering
from tests.pretrained.conftest import SENTENCES, bart, byt5, marian, saved
from tests.pretrained.test_importing import SOFA, generated

TEXTS = ["a", *SENTENCES[:3]]


def t5gemma(folder):
    """Its four heads share two keys, and its scores are capped low enough to matter."""
    tokenizer, _, _ = bart(folder)
    side = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "head_dim": 8}
    side |= {"num_attention_heads": 4, "num_key_value_heads": 2, "sliding_window": 4}
    side |= {"attn_logit_softcapping": 0.5, "query_pre_attn_scalar": 1, "initializer_range": 0.5}
    side |= {"vocab_size": len(tokenizer), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    config = T5GemmaConfig(encoder=side, decoder=side, vocab_size=len(tokenizer))
    config.tie_word_embeddings, config.initializer_range = False, 0.5
    return tokenizer, config, {}


def written(run):
    rows = [Example(run.example(text).source, ()) for text in TEXTS]
    return [one.output for one in predictions(run.predictor, rows, Steering(), 1, lambda *_: None)]


@pytest.mark.parametrize(
    ("make", "rules"),
    [
        (t5gemma, {}),
        (byt5, {"encoder_repetition_penalty": 5.0}),
        (marian, {"max_new_tokens": 5}),
        (marian, {"max_new_tokens": 30, "min_new_tokens": 25, "max_length": None}),
        (bart, {"num_beams": 2, "num_return_sequences": 2, "cache_implementation": "static"}),
    ],
)
def test_it_matches_the_library(make, rules, tmp_path):
    run = agmodel.import_model(saved(make, tmp_path, **rules), progress=False)
    expected = list(generated(run, TEXTS, num_return_sequences=1, cache_implementation="dynamic"))
    assert written(run) == expected and len(set(map(tuple, expected))) > 1


def test_a_right_answer_beyond_the_published_length_is_scored_as_right(t5_small, monkeypatch):
    row = t5_small.example(SOFA)._replace(target=tuple(t5_small.predict(SOFA).output))
    monkeypatch.setattr(t5_small.predictor.model, "longest", 3)
    assert len(t5_small.predict(SOFA).output) == 3
    assert score(t5_small.predictor, [row], Steering())["sequence_accuracy"] == 1


def test_the_least_length_is_reached_from_a_short_input(tmp_path):
    folder = saved(marian, tmp_path, min_new_tokens=40, max_length=None)
    run = agmodel.import_model(folder, progress=False)
    (expected,) = generated(run, ["a"], max_new_tokens=60)
    assert run.predict("a").output[:40] == expected[:40] and len(expected) >= 40


@pytest.mark.parametrize("rule", [{"guidance_scale": 2.0}, {"stop_strings": ["cat"]}])
def test_a_rule_that_cannot_be_followed_is_refused(rule, tmp_path):
    with pytest.raises(InputError, match=f"generates with {next(iter(rule))}"):
        agmodel.import_model(saved(bart, tmp_path, **rule), progress=False)


def test_attention_with_a_part_that_agmodel_lacks_is_refused(tmp_path, monkeypatch):
    def without_the_cap(*arguments, softcap=None, **options):
        return attention.attend(*arguments, **options)

    monkeypatch.setitem(ALL_ATTENTION_FUNCTIONS, attention.NAME, without_the_cap)
    with pytest.raises(InputError, match="cannot reproduce"):
        agmodel.import_model(saved(t5gemma, tmp_path), progress=False)


def test_a_batch_is_sized_by_the_models_own_width(t5_small):
    model = t5_small.predictor.model
    assert (model.width, model.cache_width) == (512, 6 * 2 * 512)
    rows = [Example(("▁cat",) * 400, ())] * 128
    for beam in 1, 4:
        places, _ = next(t5_small.predictor.batches(rows, beam))
        assert len(places) * beam * 400 * 512 <= 4 * predictor.BATCH_CELLS
        assert len(places) * beam * 3 * (400 + 512) * 6144 <= 4 * predictor.RESULT_CELLS
