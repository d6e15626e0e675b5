import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import agmodel
from agmodel.config import preset
from agmodel.jobs.background import Job, JobSpec, Status
from agmodel.training.plan import Plan
from benchmarks import browser as real
from benchmarks.browser import labels, settle, type_input
from tests.browser.conftest import choose, flip, go_to
from tests.conftest import INPUTS


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="module")
def url(served):
    with real.serve(served) as server:
        yield server.url


def test_a_double_click_deletes_one_run(page, url, served, awkward_run):
    names = ["a", "b", "c", "d"]
    for name in names:
        shutil.copytree(awkward_run.path, served / name)
    page.goto(f"{url}/train")
    for pause in (0, 250, None):  # the last waits for the page's answer to the first click
        settle(page)
        choose(page, "Run", names.pop(0))
        page.get_by_role("button", name="Delete").click()
        button = page.get_by_role("button", name="Delete it")
        button.hover()
        for clicks in (1, 2):
            page.mouse.down(click_count=clicks)
            page.mouse.up(click_count=clicks)
            if pause is None:
                expect(button).to_have_count(0)
            page.wait_for_timeout(pause or 0)
        expect(button).to_have_count(0)
        settle(page)
        assert sorted(path.name for path in served.glob("[!.]*")) == names
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)


def double_click(page, button, answered):
    """The second click comes after the page has answered the first."""
    button.hover()
    for _ in range(2):
        page.mouse.down()
        page.mouse.up()
        expect(answered).to_be_visible()
        page.wait_for_timeout(400)
        settle(page)


def test_a_double_click_acts_on_one_job_once(page, url, served):
    jobs = []
    for name in "abc":
        spec = JobSpec(plans=[Plan(Path(name), preset("lookup-guided"))])
        jobs.append(job := Job(served / ".jobs" / name, spec))
        job.report(Status(state="cancelled"))
        job.save()
    page.goto(f"{url}/train")
    settle(page)
    double_click(page, page.locator(".st-key-dismiss-a button"), page.get_by_text("a: dismissed"))
    assert [job.is_listed for job in jobs] == [False, True, True]

    jobs[1].report(Status(state="starting"))
    page.reload()
    settle(page)
    page.locator(".st-key-cancel-b button").click()
    jobs[1].report(Status(state="cancelled"))
    expect(page.get_by_text("b: cancelled")).to_be_visible()
    page.mouse.down()
    page.mouse.up()
    page.wait_for_timeout(400)
    settle(page)
    assert [job.status().state for job in jobs[1:]] == ["cancelled"] * 2
    shutil.rmtree(served / ".jobs")


def test_a_test_file_joins_those_from_before_a_visit_to_another_page(page, url):
    def upload(place, name):
        file = {"name": name, "mimeType": "text/plain", "buffer": f"a {name}\tb\n".encode()}
        page.locator("input[type=file]").nth(place).set_input_files(file)

    def has_splits(*names):
        cells = page.locator(".st-key-splits td:first-child")
        expect(cells).to_have_text([re.compile(name, re.IGNORECASE) for name in names])

    page.goto(f"{url}/train")
    page.get_by_text("Validation and test files").click()
    for place, name in enumerate(["train.tsv", "dev.tsv", "first.tsv"]):
        upload(place, name)
    has_splits("train", "validation", "first")
    go_to(page, "Learning curves")
    go_to(page, "Train")
    page.get_by_text("Validation and test files").click()
    upload(2, "second.tsv")
    has_splits("train", "validation", "first", "second")
    page.get_by_role("button", name="first.tsv").last.click()
    has_splits("train", "validation", "second")


def test_a_mended_file_keeps_its_name_and_columns(page, url):
    def upload(rows):
        file = {"name": "pairs.tsv", "mimeType": "text/plain", "buffer": rows.encode()}
        page.locator("input[type=file]").first.set_input_files(file)

    page.goto(f"{url}/train")
    upload("A\ta\n")
    flip(page, "Columns and tokens")
    fields = {"Name": "mine", "Source column": "2", "Target column": "1"}
    for label, value in fields.items():
        page.get_by_label(label, exact=True).fill(value)
        page.keyboard.press("Enter")
    expect(page.get_by_text("source: a")).to_have_text("source: a target: A")
    upload("B\tb\n")
    expect(page.get_by_text("source: b")).to_have_text("source: b target: B")
    for label, value in fields.items():
        expect(page.get_by_label(label, exact=True)).to_have_value(value)


def test_upload_train_refresh_and_open(page, url, served):
    page.goto(f"{url}/train")
    expect(page.get_by_text("Training file", exact=True)).to_be_visible()
    page.get_by_text("BiLSTM, guided.").click()
    page.get_by_text("Coverage.").click()
    page.get_by_label("Number of seeds").fill("1")
    page.get_by_label("Steps").fill("300")
    page.get_by_label("Steps").press("Enter")
    flip(page, "More settings")
    page.get_by_label("Batch size").fill("7")
    flip(page, "More settings")  # what is folded away still counts
    expect(page.get_by_label("Batch size")).to_have_count(0)
    upload = page.locator("input[type=file]").first
    upload.set_input_files(INPUTS / "guidance-out-of-range.tsv")
    expect(page.get_by_test_id("stAlertContentError")).to_contain_text(
        "guidance-out-of-range.tsv, line 3"
    )

    upload.set_input_files(INPUTS / "spreadsheet-unicode.txt")
    first_row = page.get_by_text("source: 000")
    expect(first_row).to_be_visible()
    page.get_by_role("link", name="Learning curves").click()
    expect(page.locator("h1")).to_have_text("Learning curves")
    page.get_by_role("link", name="Train").click()
    expect(page.locator("h1")).to_have_text("Train")
    expect(first_row).to_be_visible()
    expect(page.get_by_label("Steps")).to_have_value("300")
    page.get_by_role("button", name="Start training").dblclick(delay=60)
    expect(page.get_by_text(re.compile("bilstm and 1 more: ")).first).to_be_visible()
    page.reload()
    expect(page.locator(".js-plotly-plot:visible").first).to_be_visible()
    expect(page.get_by_text(re.compile(": finished"))).to_have_count(1)
    assert agmodel.load(next(served.glob("*-transducer"))).settings.batch_size == 7
    settle(page)
    page.get_by_role("button", name="Open on Compare").click()
    expect(page.get_by_text(re.compile("A verdict needs 3 seeds"))).to_be_visible()
    page.get_by_role("link", name="Attention").click()
    expect(page.locator("h1")).to_have_text("Attention")
    type_input(page, "000 t1 t2")
    expect(labels(page)).to_have_text(["000", "t1", "t2", "<end>", "000", "011", "100", "<stop>"])
