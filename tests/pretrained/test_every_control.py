"""No control of any page ends in a traceback on a language model."""

import pytest

from benchmarks import browser as real
from tests.browser.conftest import browser, page  # noqa: F401  (fixtures)
from tests.browser.controls import Visitor, to_give, use_pages_of_runs
from tests.pretrained.conftest import fine_tune
from tests.pretrained.test_language_models import TEXT, imported


@pytest.fixture(scope="module")
def url(tmp_path_factory, animals):
    """A server with a tiny language model: as it was imported, and fine-tuned."""
    folder = tmp_path_factory.mktemp("language-model")
    run, _, _ = imported(folder, max_new_tokens=4)
    fine_tune(run.settings.pretrained, animals, folder / "tuned", steps=2, evaluations=1)
    with real.serve(folder) as server:
        yield server.url


@pytest.fixture
def visitor(page):  # noqa: F811
    return Visitor(page, to_give(TEXT, "dog cat"))


def test_every_control_of_attention_on_an_imported_one(visitor, url):
    visitor.open(f"{url}/attention?runs=my-run")
    assert {"switch: Block", "select: Likeliest outputs"} <= visitor.use_everything()


def test_every_control_of_the_pages_on_a_fine_tuned_one(visitor, url):
    visitor.open(f"{url}/?runs=my-tuned")
    assert {"switch: Block", "slider: Training step"} <= use_pages_of_runs(visitor)
