"""Tests of the extra `pretrained`. One model is real, and the others are tiny and random."""

import io
import json

import pytest
import torch

import agmodel
from agmodel.pretrained.revision import has_extra
from tests.conftest import write_data

collect_ignore_glob = [] if has_extra() else ["*"]

ANIMALS = ["cat", "dog", "horse", "sheep", "rabbit"]
SENTENCES = [f"the {a} sees a {b}" for a in ANIMALS for b in ANIMALS]
# Each answer names the second animal and then the first, and stops at the end marker.
ROWS = "".join(f"{s}\t{s.split()[4]} {s.split()[1]}\t4 1\n" for s in SENTENCES)
SIZES = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 2, "max_position_embeddings": 64}
SIZES |= {f"{side}_attention_heads": 2 for side in ("encoder", "decoder")}
SIZES |= {f"{side}_ffn_dim": 32 for side in ("encoder", "decoder")}


def bart(folder):
    from tokenizers import ByteLevelBPETokenizer
    from transformers import BartConfig, BartTokenizer

    trained = ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    trained.train_from_iterator(SENTENCES, 275, special_tokens=special, show_progress=False)
    trained.save_model(str(folder))
    tokenizer = BartTokenizer.from_pretrained(folder)
    # Published BARTs have such rules, and greedy generation follows them.
    rules = {"forced_bos_token_id": 0, "no_repeat_ngram_size": 2, "min_length": 6}
    return tokenizer, BartConfig(vocab_size=len(tokenizer), init_std=0.5, **SIZES), rules


def sentencepiece():
    """A trained model's file, and its pieces without the special ones."""
    from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(SENTENCES),
        model_writer=model,
        model_type="bpe",
        vocab_size=34,
        minloglevel=2,
    )
    trained = SentencePieceProcessor(model_proto=model.getvalue())
    return model.getvalue(), list(map(trained.id_to_piece, range(3, len(trained))))


def marian(folder):
    from transformers import MarianConfig, MarianTokenizer

    model, pieces = sentencepiece()
    pieces = ["</s>", "<unk>", *pieces, "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({piece: n for n, piece in enumerate(pieces)}))
    for side in "source", "target":
        (folder / f"{side}.spm").write_bytes(model)
    pad = len(pieces) - 1
    marks = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": 0}
    config = MarianConfig(vocab_size=len(pieces), init_std=0.5, **marks, **SIZES)
    return MarianTokenizer.from_pretrained(folder), config, {"bad_words_ids": [[pad]]}


def byt5(folder):
    from transformers import ByT5Tokenizer, T5Config

    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2}
    return ByT5Tokenizer(), T5Config(vocab_size=384, decoder_start_token_id=0, **sizes), {}


def saved(make, parent, **more_rules):
    """The folder of a model with random weights."""
    from transformers import AutoModelForSeq2SeqLM

    (folder := parent / make.__name__).mkdir()
    tokenizer, config, rules = make(folder)
    torch.manual_seed(0)
    network = AutoModelForSeq2SeqLM.from_config(config)
    network.generation_config.update(**{"max_length": 16} | rules | more_rules)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """The folder of each, by its architecture."""
    parent = tmp_path_factory.mktemp("models")
    return {make.__name__: saved(make, parent) for make in (bart, marian, byt5)}


@pytest.fixture(scope="session", params=["bart", "marian"])
def tiny(request, tiny_models):
    return tiny_models[request.param]


@pytest.fixture(scope="session")
def animals(tmp_path_factory):
    folder, few = tmp_path_factory.mktemp("data") / "animals", "".join(ROWS.splitlines(True)[:4])
    return write_data(folder, train=ROWS, validation=few, test=few)


def fine_tune(model, data, out, preset="custom-pretrained-guided", **changes):
    recipe = {"steps": 6, "evaluations": 2, "lora_rank": 2, "progress": False} | changes
    return agmodel.train(preset, pretrained=str(model), data=data, out=out, **recipe)


@pytest.fixture(scope="session")
def imported(tiny_models, tmp_path_factory):
    out = tmp_path_factory.mktemp("imported") / "bart"
    return agmodel.import_model(tiny_models["bart"], out=out, progress=False)


@pytest.fixture(scope="session")
def tuned(tiny_models, animals, tmp_path_factory):
    return fine_tune(tiny_models["marian"], animals, tmp_path_factory.mktemp("tuned") / "marian")


@pytest.fixture(scope="session")
def t5_small(tmp_path_factory):
    """Downloads 240 MB, once."""
    out = tmp_path_factory.mktemp("real") / "t5-small"
    return agmodel.import_model("google-t5/t5-small", out=out, progress=False)
