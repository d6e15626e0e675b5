import pytest
import safetensors.torch
import torch

import agmodel
from agmodel.analysis import mistakes
from agmodel.cli import main
from agmodel.comparison.models import named_models
from agmodel.comparison.table import Comparison
from agmodel.data.example import Example, guide
from agmodel.pretrained.revision import PublishedModel
from agmodel.pretrained.tokenizer import SubwordTokenizer
from agmodel.training.progress import TRAINING, Watcher
from tests.conftest import train_tiny, write_data
from tests.pretrained.conftest import fine_tune


def weights(run):
    return safetensors.torch.load_file(run.path / "model.safetensors")


def linked_words(tokenizer, row):
    """For each word of the target, the words of the source that its subwords are linked to."""
    word_at = {p: word for word, places in tokenizer.words(row.source) for p in places}
    return [
        (word, {word_at[p] for step in steps for p in row.guidance[step]})
        for word, steps in tokenizer.words(row.target)
        if word != "<s>"
    ]


def test_links_between_words_are_carried_to_subwords(tiny):
    tokenizer = SubwordTokenizer(pretrained=PublishedModel.of_folder(tiny))
    words = Example(("the", "rabbit", "sees", "sheep"), ("sheep", "rabbit"), guide((3, 1), 4))
    row = tokenizer.retokenized(words)
    assert len(row.source) > 4 and len(row.target) > 2
    assert linked_words(tokenizer, row) == [("sheep", {"sheep"}), ("rabbit", {"rabbit"})]
    assert row.guidance[-1] == (len(row.source),)
    assert tokenizer.links_as_read(words.source, row.target, row.guidance) == ((3,), (1,))


def test_links_between_letters_are_carried_to_t5s_subwords(t5_small):
    reading = {"source_tokens": "characters", "target_tokens": "characters", "has_features": True}
    tokenizer = SubwordTokenizer(pretrained=t5_small.record.data.tokenizer.pretrained, **reading)
    source = tokenizer.source("walk", "V;PST")
    row = tokenizer.retokenized(Example(source, tuple("walkes"), guide((2, 3, 4, 5, 1, 1), 6)))
    linked = ["".join(row.source[p] for p in links) for links in row.guidance[:-1]]
    assert (row.target, linked) == (("▁walk", "e", "s"), ["▁walk", "▁[PST]", "▁[PST]"])
    assert tokenizer.typed(row.source) == ("walk", "V;PST")


def test_the_adapter_learns_and_guidance_moves_its_heads(tiny, animals, tmp_path):
    recipe = {"steps": 40, "evaluations": 1, "lora_rank": 8, "learning_rate": 0.02}
    guided = fine_tune(tiny, animals, tmp_path / "guided", guidance_weight=5, **recipe)
    plain = fine_tune(tiny, animals, tmp_path / "plain", "custom-pretrained", **recipe)
    (before, after), (_, unguided) = (
        run.history.query("split == 'validation'").guidance_loss for run in (guided, plain)
    )
    assert after < 0.9 * min(before, unguided)
    first, last = plain.history.query("split == 'validation'").task_loss
    assert last < 0.75 * first


def test_a_run_keeps_only_the_adapter_and_scores_the_same_when_loaded(tuned):
    assert weights(tuned) and all("lora_" in name for name in weights(tuned))
    recorded = tuned.unsteered(tuned.scores).set_index("name").loc["test"]
    again = agmodel.load(tuned.path).evaluate().set_index("name").loc["test"]
    assert again.attention_accuracy == recorded.attention_accuracy > 0


@pytest.mark.parametrize("average", [False, True])
def test_a_resumed_run_ends_with_the_same_adapter(
    average, tiny_models, animals, tmp_path, monkeypatch
):
    def interrupt(self, stage, done, total):
        if stage == TRAINING and done == 4:
            raise KeyboardInterrupt

    def train(name, **options):
        recipe = {"average_weights": average, "learning_rate": 0.02} | options
        return fine_tune(tiny_models["bart"], animals, tmp_path / name, **recipe)

    whole = train("whole")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Watcher, "progress", interrupt)
        train("cut")
    resumed = train("cut", resume=True)
    assert resumed.history.equals(whole.history)
    assert whole.history.query("split == 'train'").task_loss.nunique() == 3
    torch.testing.assert_close(weights(resumed), weights(whole), rtol=0, atol=0)


def test_it_is_compared_with_other_models_on_the_rows_of_the_files(tuned, animals, tmp_path):
    own = train_tiny(tmp_path / "own", "custom-baseline", data=animals)
    compared = Comparison.of(named_models([own, tuned]))
    assert compared.splits == ("test",) and len(compared.table) == 2
    assert {"pretrained", "revision"} <= set(compared.differences().setting)


def test_a_file_is_decoded_with_links_between_its_own_words(t5_small, tmp_path):
    (rows := tmp_path / "in.tsv").write_text("translate English to German: red sofas\n")
    out, links = tmp_path / "out.tsv", tmp_path / "links.txt"
    flags = ["--input", str(rows), "--out", str(out), "--alignments", str(links)]
    main(["predict", str(t5_small.path), *flags])
    words = out.read_text().split("\t")[1].split()
    pairs = [tuple(map(int, pair.split("-"))) for pair in links.read_text().split()]
    assert pairs and all(source < 6 and target < len(words) for source, target in pairs)


def test_a_diagnosis_names_whole_words(tuned):
    assert tuned.diagnose("test").source[:2].tolist() == [
        "the cat sees a cat",
        "the cat sees a dog",
    ]
    diffs = mistakes.diffs(tuned, tuple(tuned.split("test")[:2]))
    assert diffs[1].mistakes[0].startswith("dog cat → ")


def test_a_target_that_the_model_cannot_spell_is_named(tiny_models, tmp_path):
    data = write_data(tmp_path / "data", train="a cat\tcat\na dog\t猫\n", validation="a cat\tcat\n")
    run = fine_tune(
        tiny_models["marian"], data, tmp_path / "run", "custom-pretrained", guidance="given"
    )
    assert "has no subwords for 猫, so it cannot get 1 of the 3 rows" in " ".join(
        run.record.data.notes
    )


def test_a_head_that_the_model_lacks_is_refused(tiny_models, animals, tmp_path):
    with pytest.raises(agmodel.InputError, match="no head 2 to guide"):
        fine_tune(tiny_models["bart"], animals, tmp_path / "run", guided_heads="2")
    assert not (tmp_path / "run" / "run.json").exists()
