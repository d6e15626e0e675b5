"""Every choice that a visitor has made, kept in the URL and from page to page."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from agmodel.ui.text import plain

T = TypeVar("T")
D = TypeVar("D")
Query = dict[str, list[str]]

MOST_DIGITS = 18  # so that a number fits in 64 bits
DECLARED: dict[str, "Choice"] = {}


@dataclass(frozen=True)
class Choice:
    """One name in the URL. Until it is chosen, it stays out, and a page shows its own default."""

    name: str
    within: tuple["Choice", ...] = ()  # it is set aside when one of these changes

    def __post_init__(self) -> None:
        DECLARED[self.name] = self

    @property
    def key(self) -> str:
        """The key of the widget that shows this choice."""
        return f"choice-{self.name}"

    @property
    def values(self) -> list[str] | None:
        return query().get(self.name)

    @property
    def text(self) -> str | None:
        return self.values[-1] if self.values else None

    def is_on(self) -> bool:
        return (self.text or "").lower() in ("1", "true")

    def number(self, default: int) -> int:
        text = self.text or ""
        is_number = text.isdecimal() and len(text) <= MOST_DIGITS
        return int(text) if is_number else default

    def among(self, options: Iterable[T], default: D, what: str) -> T | D:
        """Return the option that the URL names. If there is no such option, the page says so."""
        found = [option for option in options if str(option) == self.text]
        if self.text and not found:
            notice(f"{what}: '{self.text[:80]}' is not on offer here, so the default is shown.")
        return found[0] if found else default

    def several(self, options: Sequence[str], what: str) -> list[str]:
        """Return the options that the URL names. If it names others too, the page says so."""
        named = dict.fromkeys(self.values or ())
        chosen = [value for value in named if value in options]
        if len(chosen) < len(named):
            notice(f"{what}: this link names one that is not on offer here.")
        return chosen

    def set(self, value: object, was: object = None) -> None:
        """Change the choice, or with None go back to the default.

        The choices within it are set aside, and come back with the value that it `was`.
        """
        state = query()
        before = _as_url_values(was) or self.values
        values = _as_url_values(value)
        if values != before:
            set_aside = st.session_state.setdefault("set-aside", {})
            inner = [name for name in state if DECLARED[name]._lies_within(self)]
            set_aside[self.name, str(before)] = {name: state.pop(name) for name in inner}
            state.update(set_aside.pop((self.name, str(values)), {}))
        if values:
            state[self.name] = values
        else:
            state.pop(self.name, None)

    def bound(
        self,
        shown: object,
        unset: object = None,
        then: Callable[[], object] = lambda: None,
        takes_value: bool = False,
        one_click: bool = False,
        options: Sequence[object] | None = None,
    ) -> dict[str, Any]:
        """Return the arguments that make a widget show a value and change this choice.

        The value `unset` stays out of the URL, and `then` is called after each change. A value that
        is not among the `options` is ignored: the browser has kept it from earlier ones.

        A widget that `takes_value`, as a text box or a toggle does, has no options that could
        change under it. So it is told its value only when it holds another. One that changes at
        `one_click` is always told: that click may also close a menu, whose rerun has the old value.
        """
        sent_by_browser = st.session_state.setdefault("sent", {})
        outer_when_drawn = self._outer_values()
        page_when_drawn = st.session_state["page"]

        def changed() -> None:
            # A widget of the page before reports a change too, as the browser drops it.
            if st.session_state["page"] != page_when_drawn:
                return
            value = st.session_state[self.key]
            is_offered = options is None or value in options
            # After quick changes to an outer choice, the browser reports a value that is outdated.
            if is_offered and self._outer_values() == outer_when_drawn:
                sent_by_browser[self.key] = value
                self.set(None if value == unset else value, was=shown)
                then()

        # Sending the browser its own value back would undo a key press that it has had since.
        just_sent = self.key in sent_by_browser and sent_by_browser.pop(self.key) == shown
        arguments = {"key": self.key, "on_change": changed}
        if takes_value and st.session_state.get(self.key, shown) == shown:
            return arguments | {"value": shown}
        if one_click or not just_sent:
            st.session_state[self.key] = shown
        return arguments

    def pick(
        self,
        widget: Callable[..., Any],
        label: str,
        options: Sequence[T],
        default: T | None = None,
        **arguments: Any,
    ) -> T:
        """Draw a widget such as st.selectbox, and return its option: by default the first."""
        chosen = self.among(options, options[0] if default is None else default, label)
        one_click = widget == st.segmented_control
        binding = self.bound(chosen, one_click=one_click, options=options)
        widget(label, options, **arguments, **binding)
        return chosen

    def pick_view(
        self, offered: Sequence[str], titles: Mapping[str, str], label: str = "View"
    ) -> str:
        """Draw a row of buttons, one for each view, and return the chosen view."""
        style: dict[str, Any] = {"required": True, "wrap": True, "label_visibility": "collapsed"}
        return self.pick(st.segmented_control, label, offered, format_func=titles.get, **style)

    def pick_or_none(self, label: str, options: Sequence[T], **arguments: Any) -> T | None:
        chosen = self.among(options, None, label)
        st.selectbox(label, options, None, **arguments, **self.bound(chosen))
        return chosen

    def pick_several(self, label: str, options: Sequence[str], **arguments: Any) -> list[str]:
        chosen = self.several(options, label)
        st.multiselect(label, options, **arguments, **self.bound(chosen, unset=[]))
        return chosen

    def toggle(self, label: str) -> bool:
        st.toggle(label, **self.bound(self.is_on(), unset=False, takes_value=True))
        return self.is_on()

    def expander(self, label: str) -> Any:
        """Draw an expander. Its content need only be made when it is `open`."""
        return st.expander(label, self.is_on(), **self.bound(self.is_on(), unset=False))

    def _outer_values(self) -> list[list[str] | None]:
        return [outer.values for outer in DECLARED.values() if self._lies_within(outer)]

    def _lies_within(self, other: "Choice") -> bool:
        """Return whether a change of the other choice sets this one aside."""
        return any(outer == other or outer._lies_within(other) for outer in self.within)


def query() -> Query:
    """Return the visitor's choices, by their names in the URL."""
    return st.session_state["url-state"]


def keep_in_url() -> None:
    """Write the choices into the URL, or read them from it after a link, a reload or Back.

    Call it before st.navigation, or a change of page leaves a bare URL in the history.
    """
    context = get_script_run_ctx()
    is_new_visit = "url-state" not in st.session_state
    went_back = context is not None and context.is_history_navigation
    if is_new_visit or went_back:
        st.session_state["url-state"] = _read_url()
        st.session_state["in-url"] = _read_url()
    # After two quick clicks the browser reports a URL that the last write has already replaced.
    last_written = st.session_state["in-url"]
    if query() != _read_url() or query() != last_written:
        st.query_params.from_dict(query())
        st.session_state["in-url"] = dict(query())


def begin_page(name: str) -> None:
    """Note which page is drawn, and keep a place at its top for what `notice` has to say."""
    st.session_state["page"] = name
    st.session_state["notices"] = st.container()
    st.session_state["noticed"] = []


def notice(text: str) -> None:
    """Say at the top of the page that it shows something other than what was asked for."""
    if text not in st.session_state["noticed"]:
        st.session_state["noticed"].append(text)
        st.session_state["notices"].warning(plain(text), icon=":material/warning:")


def _read_url() -> Query:
    return {name: st.query_params.get_all(name) for name in st.query_params if name in DECLARED}


def _as_url_values(value: object) -> list[str] | None:
    if value is None:
        return None
    if isinstance(value, list):
        return [str(part) for part in value] or [""]
    if isinstance(value, bool):
        return ["1" if value else "0"]
    return [str(value)]
