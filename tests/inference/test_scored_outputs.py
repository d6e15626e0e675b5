"""Targets, the n best outputs, a greatest length, and ensembles."""

import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest

import agmodel
from agmodel import cli
from agmodel.errors import InputError
from agmodel.runs.catalog import read_catalog
from agmodel.runs.ensemble import ensemble

SWAP = "lookup-guided-swap"
TEXT = "011 t1 t2"
INPUTS = {  # a run of each kind, the first without a stop token
    "lookup-guided": (TEXT, ""),
    "lookup-oracle": (TEXT, ""),
    "lookup-two-part": (TEXT, ""),
    "lookup-transformer": (TEXT, ""),
    "scan-length-two-part": ("walk left twice", ""),
    "inflection-german-bilstm": ("Haøs", "N;DAT;PL"),
    "inflection-german-transducer": ("Haøs", "N;DAT;PL"),
}


def check_n_best(run, text, count, features="", **options):
    trace = run.predict(text, features=features, n_best=count, **options)
    texts, scores = zip(*trace.hypotheses, strict=True)
    assert len(set(texts)) == len(texts) and texts[0] == trace.text
    assert list(scores) == sorted(scores, reverse=True)
    fed = [run.predict(text, features=features, target=output) for output in texts]
    assert [one.log_probability for one in fed] == pytest.approx(scores, abs=1e-3)
    return fed


@pytest.mark.parametrize("name", INPUTS)
def test_the_n_best_are_scored_as_targets_are_and_so_is_the_models_own_output(name):
    run, (text, features) = agmodel.load(name), INPUTS[name]
    best, *others = check_n_best(run, text, 6, features)
    own = run.predict(text, features=features)
    assert len(others) == 5 and (best.output, best.ending) == (own.output, own.ending)
    assert np.array(best.heads) == pytest.approx(np.array(own.heads), abs=1e-5)
    by_step = math.prod(candidates[0][1] for candidates in own.candidates)
    assert math.exp(own.log_probability) == pytest.approx(by_step, rel=1e-4)
    assert best.log_probability == pytest.approx(own.log_probability, abs=1e-4)


def test_a_list_longer_than_there_are_outputs_holds_them_all_once(baseline):
    scores = dict(baseline.predict("011 t1", n_best=100).hypotheses)
    tokens = baseline.record.data.target_vocabulary
    assert scores.keys() == set(map(" ".join, itertools.product(tokens, repeat=2)))
    assert sum(map(math.exp, scores.values())) == pytest.approx(1, abs=1e-4)


def test_a_wide_beam_copies_only_what_the_source_holds():
    run = agmodel.load("inflection-german-transducer")
    assert len(run.predict("ø", features="N;DAT;PL", n_best=100, max_length=1).hypotheses) == (
        len(run.record.data.target_vocabulary) + 2 - (" " in run.record.data.target_vocabulary)
    )


def test_a_target_is_fed_and_judged_against_the_answer(two_part):
    own = two_part.predict(TEXT)
    fed = two_part.predict(TEXT, target="011 011", attend={1: 0})
    assert (fed.steps, fed.answer, fed.correct) == (["011", "011", "<stop>"], own.answer, False)
    assert fed.attention[1] == [1, 0, 0, 0]
    assert two_part.predict(TEXT, target="").steps == ["<stop>"]
    assert len(two_part.predict(TEXT, target="011 " * 40, attend="uniform").forced) == 41


@pytest.mark.parametrize("options", [{}, {"oracle": True}, {"beam": 3}])
def test_max_length_cuts_off_only_what_is_longer(guided, two_part, options):
    for run in guided, two_part:
        whole = run.predict(TEXT, **options)
        cut = run.predict(TEXT, max_length=2, **options)
        assert (cut.output, cut.ending, len(cut.attention)) == (whole.output[:2], "capped", 2)
        assert run.predict(TEXT, max_length=3, **options).ending == whole.ending
        assert run.predict(TEXT, max_length=3, n_best=2, **options).ending == whole.ending
    assert max(len(one.output) for one in check_n_best(two_part, TEXT, 4, max_length=2)) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "011 t9"}, "'t9' is not a token that this model can write"),
        ({"target": ""}, "No stop token"),
        ({"target": ["011"]}, "must be text"),
        ({"target": "011 011", "max_length": 1}, "longer than"),
        ({"max_length": 0}, "from 1 to 3,999"),
        ({"n_best": 0}, "from 1 to 100"),
        ({"n_best": 2, "attend": {0: 9}}, "cannot look"),
    ],
)
def test_what_cannot_be_decoded_is_refused(guided, options, message):
    with pytest.raises(InputError, match=message):
        guided.predict(TEXT, **options)


def test_an_ensemble_writes_by_the_mean_of_its_members_probabilities(two_part, many_heads):
    both = ensemble([two_part, many_heads])
    likeliest = [dict(run.predict(TEXT).candidates[0]) for run in (two_part, many_heads)]
    token = min(likeliest[0].keys() & likeliest[1].keys())
    whole, *each = (
        [math.exp(run.predict(TEXT, target=t, max_length=2).log_probability) for t in ("", token)]
        for run in (both, two_part, many_heads)
    )
    assert whole[0] == pytest.approx((each[0][0] + each[1][0]) / 2, rel=1e-3)
    first = [chances[token] for chances in likeliest]
    stops = [chances[1] / chance for chances, chance in zip(each, first, strict=True)]
    assert whole[1] == pytest.approx(np.mean(first) * np.mean(stops), rel=1e-3)
    assert both.predict(TEXT, oracle=True).attention[1] == [0, 1, 0, 0]
    check_n_best(both, TEXT, 3)


@pytest.mark.parametrize(
    ("other", "message"), [("scan-jump-guided", "vocabularies"), ("lookup-two-part", "stop token")]
)
def test_runs_that_differ_are_no_ensemble(other, message):
    with pytest.raises(SystemExit, match=f"cannot decode as one.*{message}"):
        cli.main(["predict", "lookup-guided", other, TEXT])


def test_an_ensembles_last_run_is_not_taken_for_its_input(two_part):
    for last in "lookup-two-part", str(two_part.path):
        with pytest.raises(SystemExit, match="After the runs, give an input"):
            cli.main(["predict", "lookup-two-part", last])


def test_runs_that_learned_other_tables_are_no_ensemble():
    samples = {run.settings.data_seed: run for run in read_catalog().shipped(SWAP)[0].runs}
    with pytest.raises(agmodel.InputError, match="differ in the rules of their task"):
        ensemble([samples[1], samples[2]])


def test_the_command_lists_scores_and_saves(capsys, tmp_path):
    def predict(*words):
        cli.main(["predict", "lookup-two-part", *map(str, words)])
        return capsys.readouterr().out

    _, second = json.loads(predict("--json", "--n-best", 2, "--", TEXT))["hypotheses"]
    fed = json.loads(predict(TEXT, "--json", "--target", second["text"]))
    assert fed["log_probability"] == pytest.approx(second["log_probability"], abs=1e-3)
    assert second["text"] in predict(TEXT, "--n-best", 2).splitlines()[-1]
    page = tmp_path / "map.html"
    assert "cut off" in predict(TEXT, "--max-length", 1, "--save", page)
    assert "t2" in page.read_text(encoding="utf-8")
    for name, message in (page, "exists"), (tmp_path / "map.doc", "must end in .html"):
        with pytest.raises(SystemExit, match=message):
            predict(TEXT, "--save", name)


def test_a_file_is_decoded_by_an_ensemble_and_its_n_best_are_listed(guided, baseline, tmp_path):
    (tmp_path / "in.txt").write_text(f"{TEXT}\n\n000 t3\n")
    words = ["predict", "lookup-guided", "lookup-baseline", f"--input={tmp_path / 'in.txt'}"]
    for name in "best.jsonl", "best.tsv":
        cli.main([*words, "--n-best=3", f"--out={tmp_path / name}"])
    entries = list(map(json.loads, (tmp_path / "best.jsonl").read_text().splitlines()))
    assert [(entry["line"], entry["source"]) for entry in entries] == [(1, TEXT), (3, "000 t3")]
    for entry in entries:
        alone = ensemble([guided, baseline]).predict(entry["source"], n_best=3).hypotheses
        listed = {one["text"]: one["log_probability"] for one in entry["hypotheses"]}
        assert listed == pytest.approx(dict(alone), abs=1e-3)
    assert list(pd.read_csv(tmp_path / "best.tsv", sep="\t")["rank"]) == [1, 2, 3] * 2
    cli.main([*words, "--max-length=1", f"--out={tmp_path / 'out'}"])
    assert (tmp_path / "out").read_text() == f"{TEXT}\t011\n\n000 t3\t000\n"
