"""A visitor who finds every control on a page, uses it, and then uses all that it brought out."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import TimeoutError as TimedOut
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

import dashboard
from benchmarks.browser import settle

FIND_CONTROLS = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
# Painting and animation are most of a browser's work, and no traceback depends on them.
UNPAINTED = """
    html { opacity: 0 }
    *, ::before, ::after { animation-duration: 0s !important; transition-duration: 0s !important }
    [data-testid=stStatusWidget], .stPlotlyChart, .stVegaLiteChart { display: none !important }
"""
LEFT_ALONE = {
    "select: Task",  # these two choose the data, which is the test's to choose
    "multiselect: Models",
    "button: Watch a pair train",  # these three start jobs, and have tests of their own
    "button: Start training",
    "button: Import the model",
}


class Visitor:
    """A control is named by its kind and its label, as in "menu: More".

    `given` holds what to type or upload, by a control's name or else by its kind.
    """

    def __init__(self, page, given):
        self.page = page
        self.given = given
        self.link = ""  # to the page as it was before any control was used
        self.used = set()
        self.tracebacks = []
        self.asked = 0  # how many runs of the page's script
        self.is_waiting = False
        page.on("websocket", self._listen)
        page.emulate_media(reduced_motion="reduce")

    def open(self, link):
        self.link = link
        self._start_again()

    def go_to(self, title):
        self.page.get_by_test_id("stTopNavLink").filter(has_text=title).last.click()
        expect(self.page.locator("h1")).to_have_text(title)
        self._wait_for_answer()
        self.link = self.page.url
        assert not self.tracebacks, f"{self.link}: {self.tracebacks}"

    def use_everything(self):
        """Use each control of the open page once, and return their names."""
        self.used = set()
        self._explore(path=[], known=set())
        return self.used

    def _explore(self, path, known):
        """Use the controls that are not `known`, which the controls on the `path` brought out."""
        found = self._find()
        for name in found:
            if name in known | self.used | LEFT_ALONE:
                continue
            self.used.add(name)
            self._bring_out(name, path)
            place_in_history = self._place_in_history()
            self._use(name)
            assert not self.tracebacks, f"{self.link}, after {[*path, name]}: {self.tracebacks}"
            if urlsplit(self.page.url).path == urlsplit(self.link).path:
                self._explore([*path, name], known | set(found))
            self._undo(name, place_in_history)

    def _find(self):
        return self.page.evaluate(FIND_CONTROLS)

    def _bring_out(self, name, path):
        """Show a control again that another has hidden, by closing its menu for example."""
        if name not in self._find() and path and path[-1].startswith("menu"):
            self._close_menu()
            if path[-1] in self._find():
                self._use(path[-1])
        if name not in self._find():
            self._start_again()
            for earlier in path:
                self._find()
                self._use(earlier)
        assert name in self._find(), f"{name} did not come back after {path}"

    def _use(self, name):
        kind = name.partition(":")[0]
        control = self.page.locator(f'[data-control="{name}"]').first
        value = self.given.get(name, self.given.get(kind))
        asked = self.asked
        match kind:
            case "menu" | "fold" | "tab" | "switch" | "button":
                control.click()
            case "text" | "number":
                control.fill(value)
                control.press("Enter")
            case "select" | "multiselect":
                self._choose_another(control)
            case "slider":
                control.press("ArrowLeft")
            case "download":
                with self.page.expect_download() as download:
                    control.click()
                assert download.value.path().stat().st_size, name
            case "upload":
                control.locator("input").set_input_files(value)
                self._wait_until(lambda: self.asked > asked)
            case _:
                raise AssertionError(f"Teach this test to use {name}.")
        self._wait_for_answer()

    def _choose_another(self, control):
        """A list closes when the page scrolls or moves, so it may need opening again."""
        options = self.page.get_by_role("option")
        others = options.and_(self.page.locator(":not([aria-selected=true])"))
        for _ in range(20):
            control.click()
            with suppress(TimedOut):
                options.first.wait_for(timeout=3000)
                (others if others.count() else options).first.click(timeout=3000)
                self.page.evaluate("document.activeElement.blur()")  # a multiselect stays open
                return
        raise AssertionError(f"{control} offers nothing.")

    def _undo(self, name, place_in_history):
        """Go back, so that one control's value cannot hide what the next one does."""
        if name.startswith("menu"):
            self._close_menu()
        steps = self._place_in_history() - place_in_history
        if steps > 0:
            self.page.evaluate(f"history.go(-{steps})")
            self._wait_for_answer()

    def _place_in_history(self):
        return self.page.evaluate("navigation.currentEntry.index")

    def _close_menu(self):
        if self.page.get_by_test_id("stPopoverBody").count():
            self.page.locator("h1").click(position={"x": 1, "y": 1}, force=True)
            expect(self.page.get_by_test_id("stPopoverBody")).to_have_count(0)
            self._wait_for_answer()

    def _start_again(self):
        self.is_waiting = True
        self.page.goto(self.link)
        self.page.add_style_tag(content=UNPAINTED)
        self._wait_for_answer()
        assert not self.tracebacks, f"{self.link}: {self.tracebacks}"

    def _wait_for_answer(self):
        # The page sends a change from a timer, so a later timer ends after it has been sent.
        self.page.evaluate("new Promise(done => setTimeout(requestAnimationFrame, 60, done))")
        self._wait_until(lambda: not self.is_waiting)
        settle(self.page)

    def _wait_until(self, condition):
        for _ in range(1800):
            if condition():
                return
            self.page.wait_for_timeout(50)
        raise AssertionError(f"{self.page.url} did not answer.")

    def _listen(self, socket):
        socket.on("framesent", self._sent)
        socket.on("framereceived", self._received)

    def _sent(self, frame):
        if BackMsg.FromString(frame).HasField("rerun_script"):
            self.asked += 1
            self.is_waiting = True

    def _received(self, frame):
        """Tracebacks are read off the wire, since the next run would wipe them from the page."""
        message = ForwardMsg.FromString(frame)
        if message.delta.new_element.HasField("exception"):
            exception = message.delta.new_element.exception
            self.tracebacks.append(f"{exception.type}: {exception.message}")
        if message.HasField("script_finished"):
            self.is_waiting = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def to_give(source, output):
    """Return what a visitor types and uploads on data that has this input and output."""
    return {
        "text: Input": source,
        "text: Your own output": output,
        "text: Encoding": "utf-8",
        "text": "1",
        "number": "1",
        "upload": file("rows.tsv", f"{source}\t{output}\n".encode()),
        "upload: Other systems' predictions": file("rival.txt", f"{output}\n".encode()),
    }


def use_pages_of_runs(visitor):
    """Go from Overview through every page that shows the chosen runs, and use its controls."""
    used = visitor.use_everything()
    for name, title in dashboard.PAGES.items():
        if name not in ("overview", "paper", "train"):
            visitor.go_to(title)
            used |= visitor.use_everything()
    return used
