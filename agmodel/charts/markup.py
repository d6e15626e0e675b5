"""HTML in which text stays text."""

from collections.abc import Iterable, Sequence
from html import escape

from agmodel.charts.text import drawable, visible


class Html(str):
    """Markup that is safe as it stands."""


def tag(name: str, *children: object, **attributes: object) -> Html:
    """Children that are not Html are escaped. `data_from` is data-from, and `kind` the class."""
    listed = "".join(
        f' {"class" if key == "kind" else key.replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{listed}>{joined(children)}</{name}>")


def joined(parts: Iterable[object]) -> Html:
    return Html("".join(p if isinstance(p, Html) else escape(visible(str(p))) for p in parts))


def verbatim(text: str) -> Html:
    return Html(escape(drawable(text)))


def during(first: int, last: int | None, *children: object) -> Html:
    """Shown only in these frames of a player."""
    return tag("div", *children, data_from=first, data_to=last)


def badge(text: str, color: str = "gray") -> Html:
    return tag("span", text, kind=f"badge {color}")


def caption(text: str) -> Html:
    return tag("p", text, kind="caption") if text else Html()


def table(head: Sequence[object], rows: Iterable[Sequence[object]], marked: object = None) -> Html:
    """The row that starts with `marked` stands out."""
    body = (
        tag("tr", *(tag("td", cell) for cell in row), kind="marked" if row[0] == marked else None)
        for row in rows
    )
    titles = tag("tr", *(tag("th", title) for title in head))
    return tag("div", tag("table", titles, *body), kind="scroll")
