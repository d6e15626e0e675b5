"""Multilingual models read and write the languages that are named."""

import json

import pytest
import transformers
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import agmodel
from agmodel.cli import main
from agmodel.errors import InputError
from agmodel.jobs import worker
from agmodel.jobs.background import list_jobs
from tests.pretrained.conftest import SENTENCES, SIZES, fine_tune, saved, sentencepiece
from tests.ui.test_pages import visit, widget

SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
LETTERS = sorted({*"".join(SENTENCES).replace(" ", "▁")})
# The source language's code and token, then the target language's.
CODES = {
    "m2m100": ("de", "__de__", "fr", "__fr__"),
    "nllb": ("deu_Latn", "deu_Latn", "fra_Latn", "fra_Latn"),
    "mbart": ("de_DE", "de_DE", "fr_XX", "fr_XX"),
    "mbart50": ("de_DE", "de_DE", "fr_XX", "fr_XX"),
}


def m2m100(folder):
    model, pieces = sentencepiece()
    (folder / "vocab.json").write_text(json.dumps({p: n for n, p in enumerate(SPECIAL + pieces)}))
    (folder / "sentencepiece.bpe.model").write_bytes(model)
    tokenizer = transformers.M2M100Tokenizer.from_pretrained(folder)
    config = transformers.M2M100Config(vocab_size=140, init_std=0.5, decoder_layerdrop=1.0, **SIZES)
    return tokenizer, config, {}


def nllb(folder):
    tokenizer = transformers.NllbTokenizer({p: n for n, p in enumerate(SPECIAL + LETTERS)}, [])
    config = transformers.M2M100Config(vocab_size=len(tokenizer), init_std=0.5, **SIZES)
    return tokenizer, config, {}


def mbart(folder, kind=transformers.MBartTokenizer):
    tokenizer = kind([(piece, -1.0) for piece in [*SPECIAL, *LETTERS, "en_XX"]])
    sizes = {"vocab_size": len(tokenizer), "init_std": 0.5} | SIZES
    return tokenizer, transformers.MBartConfig(decoder_start_token_id=2, **sizes), {}


def mbart50(folder):
    return mbart(folder, transformers.MBart50Tokenizer)


@pytest.fixture(scope="module", params=[m2m100, nllb, mbart, mbart50])
def model(request, tmp_path_factory):
    return saved(request.param, tmp_path_factory.mktemp("multilingual"))


def test_an_imported_model_translates_as_the_library_does(model, tmp_path):
    source, source_token, target, target_token = CODES[model.name]
    flags = ["--source-language", source, "--target-language", target]
    main(["import", str(model), "--out", str(tmp_path / "run"), *flags])
    run = agmodel.load(tmp_path / "run")
    tokenizer = AutoTokenizer.from_pretrained(model, src_lang=source, tgt_lang=target)
    network = AutoModelForSeq2SeqLM.from_pretrained(model, use_kernels=False).eval()
    how = "decoder_start_token_id" if model.name == "mbart" else "forced_bos_token_id"
    language = {how: tokenizer.convert_tokens_to_ids(target_token)}
    for text in SENTENCES[:3]:
        inputs, trace = tokenizer(text, return_tensors="pt"), run.predict(text)
        assert source_token in tokenizer.convert_ids_to_tokens(inputs.input_ids[0])
        expected = network.generate(**inputs, **language)[0, 1:].tolist()
        written = [run.task.tokenizer.pieces.names.index(piece) for piece in trace.output]
        assert written == [number for number in expected if number != tokenizer.eos_token_id]
        assert target_token not in trace.text
        assert run.task.tokenizer.typed(trace.source[:-1])[0] == text


def test_fine_tuning_labels_both_sides(model, animals, tmp_path):
    source, source_token, target, target_token = CODES[model.name]
    languages = {"source_language": source, "target_language": target}
    run = fine_tune(model, animals, tmp_path / "run", steps=1, evaluations=1, **languages)
    row, network = run.split("train")[0], run.predictor.model
    names = run.task.tokenizer.pieces.names
    assert source_token in (row.source[0], names[network.end])
    for pieces in row.target, run.predict(SENTENCES[0]).output:
        assert target_token in (names[network.first], *pieces[:1])
    assert run.task.tokenizer.join(row.target) == "cat cat" and "</s>" not in row.target


def test_the_train_page_imports_with_languages(tmp_path, launches):
    app = visit("train")
    typed = {"Source language": "de", "Target language": "fr"}
    for label, text in (typed | {"Model to import": str(saved(m2m100, tmp_path))}).items():
        widget(app.text_input, label).set_value(text)
    widget(app.button, "Import the model").click().run()
    ((job, _),) = list_jobs()
    worker.work(job)
    trace = agmodel.load(job.run_folders[0]).predict("a cat")
    assert (trace.source[0], trace.output[0]) == ("__de__", "__fr__")


def test_a_missing_or_unknown_language_is_refused_with_the_codes(model):
    source, _, target, _ = CODES[model.name]
    with pytest.raises(InputError, match=f"is multilingual.*--target-language.* {target} "):
        agmodel.import_model(model, source_language=source, progress=False)
    with pytest.raises(InputError, match=f"no language '{target}x'. Nearest: {target}"):
        agmodel.import_model(model, source_language=source, target_language=f"{target}x")


def test_a_model_without_language_codes_takes_no_language(tiny_models):
    with pytest.raises(InputError, match="has no language codes"):
        agmodel.import_model(tiny_models["bart"], target_language="de", progress=False)
