"""The BiLSTM, the transducer and the coverage model."""

import itertools
import random

import pytest
import torch

from agmodel.config import preset
from agmodel.data.batches import Batcher
from agmodel.data.example import Example
from agmodel.data.vocabulary import PAD, Vocabulary
from agmodel.errors import InputError
from agmodel.models import build_model
from tests.conftest import train_tiny, write_data

PRESETS = ["custom-bilstm-guided", "custom-transducer"]
ROWS = [  # F is a feature, and the vocabularies lack q
    Example(tuple("Fabca"), tuple("abxca"), ((1,), (2,), (0,), (3,), (4,), (5,))),
    Example(tuple("q"), tuple("qxq"), ((0,), (1,), (0,), (1,))),
    Example(tuple("Fca"), tuple("x"), ((2,), (3,))),
]
BATCHER = Batcher(Vocabulary("Fabc"), Vocabulary("abcx"), True, can_copy=str.islower)
BATCH = BATCHER(ROWS, "cpu")
QUICK = {"hidden": 32, "embedding": 16, "learning_rate": 0.015, "evaluations": 1}


@pytest.fixture(params=[*PRESETS, "custom-coverage"])
def model(request):
    torch.manual_seed(0)
    settings = preset(request.param).changed(hidden=7, embedding=5, dropout=0, init_range=0.7)
    return build_model(settings, 7, 7)


@pytest.fixture(scope="module", params=PRESETS)
def inflector(request, tmp_path_factory):
    """Trained on a language with a prefix for the past and a suffix for the plural."""
    rng, folder = random.Random(0), tmp_path_factory.mktemp("inflector")

    def row():
        stem = "".join(rng.sample("aeioklmn", rng.randint(3, 5)))
        kept, feature = range(1, len(stem) + 1), rng.choice(["PST", "PL"])
        form, links = (f"g{stem}", [0, *kept]) if feature == "PST" else (f"{stem}s", [*kept, 0])
        return f"{stem}\t{form}\t{feature}\t{' '.join(map(str, links))}\n"

    splits = {name: "".join(row() for _ in range(64)) for name in ("train", "validation")}
    reading = {"tokens": "characters", "features_column": 3, "guidance_column": 4}
    data = write_data(folder / "data", **splits)
    return train_tiny(folder / "run", request.param, data=data, steps=200, **QUICK | reading)


@pytest.mark.parametrize("bfloat16", [False, True])
def test_in_one_go_equals_step_by_step(model, bfloat16, monkeypatch):
    if bfloat16 and not torch.cpu.get_capabilities().get("avx512_bf16"):
        pytest.skip("this processor has no bfloat16")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": bfloat16})
    rounding = {"atol": 0.05, "rtol": 0.02} if bfloat16 else {}
    arguments = BATCH.source, 6, BATCH.target, model.to_heads(BATCH.guidance)
    assert model.all_steps(model.encode(BATCH.source), *arguments[2:])
    real, at_once = BATCH.target != PAD, model(*arguments)
    model.all_steps = lambda *_: None
    for fast, slow in zip(at_once, model(*arguments), strict=True):
        if torch.is_tensor(fast):
            torch.testing.assert_close(fast[real], slow[real], **rounding)


def test_padding_gets_no_attention_and_changes_nothing(model):
    together = model.eval()(BATCH.source, 4)
    assert model.over_heads(together.attention).mT[BATCH.source.tokens == PAD].abs().sum() == 0
    for index, row in enumerate(ROWS):
        alone = model(BATCHER([row], "cpu").source, 4).logits[0]
        torch.testing.assert_close(alone, together.logits[index, :, : alone.size(1)])


def test_a_state_too_narrow_for_two_directions_is_refused():
    with pytest.raises(InputError, match="hidden size of 2 or more"):
        preset("custom-bilstm").changed(hidden=1)


@pytest.mark.parametrize("beam", [1, 3])
def test_new_stems_are_inflected_and_unseen_letters_copied(inflector, beam):
    assert inflector.evaluate(beam=beam).sequence_accuracy.min() > 0.9
    trace = inflector.predict("maжo", features="PST", beam=beam)
    assert (trace.text, len(trace.notes)) == ("gmaжo", 1)
    assert inflector.predict("kilж", features="PL", beam=beam).text == "kilжs"


def test_the_oracle_and_edits_steer_what_is_written(inflector):
    assert inflector.evaluate(oracle=True).attention_accuracy.min() == 1
    assert inflector.predict("kilo", features="PL").output[1] == "i"
    assert inflector.predict("kilo", features="PL", attend={1: 3}).output[1] == "l"


@pytest.mark.parametrize("name", [*PRESETS, "custom-coverage"])
def test_words_are_learned_from_many_to_many_and_missing_guidance(tmp_path, name):
    links = ["0-0 1-0 2-1 3-1", "0-0 1-0 2-1 3-1", "0-0 1-0", ""]
    rows = "".join(
        f"{a} {a} {b} {b}\t{a.upper()} {b.upper()}\t{links[(i + i // 4) % 4]}\n"
        for i, (a, b) in enumerate(itertools.product("abcd", repeat=2))
    )
    data = write_data(tmp_path / "data", train=rows, validation=rows)
    run = train_tiny(tmp_path / "run", name, data=data, steps=100, word_dropout=0, **QUICK)
    assert run.evaluate().sequence_accuracy.min() == 1


def test_the_three_presets_share_one_recipe_but_for_the_schedule():
    schedule = "auto_epochs", "fewest_epochs", "learning_rate", "cooldown"
    guided = preset("custom-bilstm-guided")
    assert guided.differences(preset("custom-bilstm")).keys() == {"guidance_weight"}
    assert guided.differences(preset("custom-transducer")).keys() == {"model", *schedule}
