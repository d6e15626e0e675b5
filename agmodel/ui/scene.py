"""The scene: the task, runs, input, oracle and edits that pages share, kept in the URL."""

import re
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from agmodel.steering import Control, Steering

EXTRA_CONTROLS: tuple[Control, ...] = ("uniform", "shifted")


@dataclass
class Scene:
    """None stands for a page's default, and stays out of the URL."""

    task: str | None = None
    runs: list[str] | None = None
    input: str | None = None
    oracle: bool = False
    control: Control | None = None  # overrides the oracle
    edits: list[tuple[int, int]] = field(default_factory=list)

    @property
    def steering(self) -> Steering:
        return Steering(self.control or ("oracle" if self.oracle else "own"), tuple(self.edits))

    def change(self, name: str, value: Any) -> None:
        """Set one thing, and drop what only made sense with its old value."""
        setattr(self, name, value)
        if name == "task":
            self.runs = self.input = None
        if name == "oracle":
            self.control = None
        if name == "control":
            self.oracle = False
        if name in ("task", "input"):
            self.edits = []

    def to_query(self) -> dict[str, list[str]]:
        query: dict[str, list[str]] = {
            "task": [self.task] if self.task else [],
            "runs": self.runs or [],
            "input": [] if self.input is None else [self.input],
            "oracle": ["1"] * self.oracle,
            "control": [self.control] if self.control else [],
            "edits": [",".join(f"{s}-{p}" for s, p in self.edits)] if self.edits else [],
        }
        return {name: list(values) for name, values in query.items() if values}

    @classmethod
    def from_query(cls, query: dict[str, list[str]]) -> "Scene":
        last = {name: values[-1] for name, values in query.items()}
        edits = re.findall(r"(\d{1,6})-(\d{1,6})", last.get("edits", ""))
        return cls(
            task=last.get("task"),
            runs=query.get("runs"),
            input=last.get("input"),
            oracle=last.get("oracle", "").lower() in ("1", "true"),
            control=next((c for c in EXTRA_CONTROLS if c == last.get("control")), None),
            edits=[(int(step), int(position)) for step, position in edits],
        )


def current() -> Scene:
    return st.session_state["scene"]


def keep_in_url() -> None:
    """A URL from elsewhere, such as a pasted link, sets the scene. Then the scene sets it."""
    query = {name: st.query_params.get_all(name) for name in st.query_params}
    if "scene" not in st.session_state or (query and query != st.session_state["scene-query"]):
        st.session_state["scene"] = Scene.from_query(query)
    wanted = st.session_state["scene-query"] = current().to_query()
    if wanted != query:
        st.query_params.from_dict(wanted)


def bound(name: str, shown: object) -> dict[str, Any]:
    """Arguments that make a widget show this value and change the scene's field."""
    key = f"scene-{name}"
    st.session_state[key] = shown
    return {"key": key, "on_change": lambda: current().change(name, st.session_state[key])}
