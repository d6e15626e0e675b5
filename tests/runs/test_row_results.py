import pytest

from tests.conftest import train_tiny, write_data


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_data(
        tmp_path_factory.mktemp("rows") / "data",
        train="a b\tB A\nb c\tC B\n",
        validation="c b\tB C\n",
        test="c b\tB C\na b\tB A\nc b\tC C\n",
    )


def test_a_run_records_shared_sources_seen_rows_and_outputs_that_never_stop(data, tmp_path):
    run = train_tiny(tmp_path / "run", "custom-baseline", data=data, steps=1, learning_rate=1e-9)
    rows = run.row_results.query("split == 'test'")
    assert rows.source.tolist() == [0, 1, 0]
    assert rows.seen.tolist() == [False, True, False]
    assert rows.validated.tolist() == [True, False, True]
    endings = [run.predict(text).ending for text in ("c b", "a b", "c b")]
    assert "capped" in endings
    assert rows.capped.tolist() == [ending == "capped" for ending in endings]


def test_without_a_stop_token_sequence_accuracy_is_the_length_given_one(data, tmp_path):
    run = train_tiny(tmp_path / "run", "custom-baseline", data=data, stop_token=False)
    assert run.scores.sequence_accuracy.equals(run.scores.length_given_accuracy)
    assert not run.row_results.capped.any()
