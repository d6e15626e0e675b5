import json

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import agmodel
from agmodel.cli import main
from agmodel.data.example import Example
from agmodel.inference.predictions import predictions
from agmodel.models.base import shifted
from agmodel.steering import Steering
from tests.pretrained.conftest import SENTENCES

SOFA = "translate English to German: The cat sleeps on the red sofa."


def generated(run, texts, **options):
    """What the library writes with its own attention."""
    folder = run.record.data.tokenizer.pretrained.folder()
    tokenizer = AutoTokenizer.from_pretrained(folder)
    network = AutoModelForSeq2SeqLM.from_pretrained(folder, use_kernels=False).eval()
    for text in texts:
        inputs = tokenizer(text, return_tensors="pt")
        numbers = network.generate(**inputs, num_beams=1, do_sample=False, **options)[
            0, 1:
        ].tolist()
        pieces = tokenizer.convert_ids_to_tokens(
            [n for n in numbers if n != tokenizer.eos_token_id]
        )
        yield pieces


def test_t5_writes_what_the_library_generates(t5_small):
    texts = [
        SOFA,
        "translate English to French: Where is  the station?",
        "cola sentence: Me 猫 is.",
    ]
    traces = map(t5_small.predict, texts)
    expected = generated(t5_small, texts, max_new_tokens=50)
    assert [trace.output for trace in traces] == list(expected)


def test_other_architectures_write_what_the_library_generates(tiny, tmp_path):
    run = agmodel.import_model(tiny, out=tmp_path / "run", progress=False)
    texts = ["a rabbit", *SENTENCES[:4], "the horse sees the sheep sees the dog ."]
    expected = list(generated(run, texts))
    assert len(set(map(tuple, expected))) > 2
    assert [trace.output for trace in map(run.predict, texts)] == expected
    rows = [Example(run.example(text).source, ()) for text in texts]
    padded = predictions(run.predictor, rows, Steering(), 1, lambda *_: None)
    assert [one.output for one in padded] == expected


def test_an_edit_reaches_the_chosen_heads_of_t5(t5_small):
    free = t5_small.predict(SOFA)
    sofa = {1: free.source.index("▁sofa")}
    forced = t5_small.predict(SOFA, attend=sofa)
    assert "Katze" in free.text and forced.text.startswith("Die Sofa")
    one = t5_small.predict(SOFA, attend=sofa, heads=[(5, 0)])
    assert [head[1][sofa[1]] == 1 for head in one.heads[5]] == [True] + [False] * 7
    assert one.heads[4][0][1] == free.heads[4][0][1]


def test_a_beam_finds_what_the_librarys_does(t5_small):
    folder = t5_small.record.data.tokenizer.pretrained.folder()
    tokenizer = AutoTokenizer.from_pretrained(folder)
    network = AutoModelForSeq2SeqLM.from_pretrained(folder, use_kernels=False).eval()
    inputs = tokenizer(SOFA, return_tensors="pt")
    (best,) = network.generate(**inputs, num_beams=3, length_penalty=0.0, max_new_tokens=30)
    assert t5_small.predict(SOFA, beam=3).text == tokenizer.decode(best, skip_special_tokens=True)


def test_a_run_holds_no_copy_of_the_model(t5_small):
    assert sum(path.stat().st_size for path in t5_small.path.rglob("*")) < 200_000


def test_the_commands_import_predict_and_evaluate(t5_small, runs_folder, tmp_path, capsys):
    main(["import", "google-t5/t5-small"])
    run, answer = str(runs_folder / "t5-small"), t5_small.predict(SOFA).text
    assert answer in capsys.readouterr().out
    main(["predict", run, SOFA, "--json"])
    assert json.loads(capsys.readouterr().out)["text"] == answer
    (rows := tmp_path / "rows.tsv").write_text(f"{SOFA}\t{answer}\n{SOFA}\tEin Hund.\n")
    main(["evaluate", run, str(rows), "--json"])
    assert json.loads(capsys.readouterr().out)[0]["sequence_accuracy"] == 0.5
    main(["report", run, "--test-file", str(rows), "--predictions", f"gold={rows}"])
    assert "gold: +50.0 points against t5-small on rows" in capsys.readouterr().out


def test_an_imported_run_has_no_scores_of_its_own(imported):
    with pytest.raises(agmodel.InputError, match="Give it a file"):
        imported.evaluate()
    with pytest.raises(SystemExit, match="no scores to compare"):
        main(["report", str(imported.path)])


def test_an_input_past_the_models_positions_is_refused(imported):
    with pytest.raises(agmodel.InputError, match="more than the 64"):
        imported.predict("cat " * 70)


@torch.no_grad()
def test_steps_one_by_one_equal_all_steps_at_once(tuned):
    model, rows = tuned.predictor.model, tuned.split("train")[:7]
    batch = tuned.predictor.batcher(rows, torch.device("cpu"))
    given, memory = model.to_heads(batch.guidance), model.encode(batch.source)
    whole, state = model.all_steps(memory, batch.target, given), model.start(memory)
    for step, previous in enumerate(shifted(batch.target).unbind(1)):
        one, state = model.step(memory, state, previous, given[:, step])
        torch.testing.assert_close(one.logits, whole.logits[:, step], atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("text", ["say 日本語 now", "你好 world", "a 😀😀", "Tokyo東京is big"])
def test_characters_without_a_subword_all_stay_in_the_source(text, t5_small):
    assert t5_small.task.tokenizer.typed(t5_small.example(text).source)[0] == text
