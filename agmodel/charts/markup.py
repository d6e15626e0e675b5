"""HTML in which text stays text."""

from collections.abc import Iterable, Sequence
from html import escape

from agmodel.charts.text import drawable, visible


class Html(str):
    """Markup that is safe as it stands."""


def tag(name: str, *children: object, **attributes: object) -> Html:
    """Return an element, with the children that are not Html escaped.

    Among the attributes, `data_from` stands for data-from, and `kind` for class. None is left out.
    """
    listed = ""
    for key, value in attributes.items():
        if value is not None:
            attribute = "class" if key == "kind" else key.replace("_", "-")
            listed += f' {attribute}="{escape(str(value))}"'
    return Html(f"<{name}{listed}>{joined(children)}</{name}>")


def joined(parts: Iterable[object]) -> Html:
    """Join the parts, and escape those that are not Html."""
    safe = (part if isinstance(part, Html) else escape(visible(str(part))) for part in parts)
    return Html("".join(safe))


def verbatim(text: str) -> Html:
    """Escape a part of a longer text, where a space needs no sign of its own."""
    return Html(escape(drawable(text)))


def during(first: int, last: int | None, *children: object) -> Html:
    """Return a block that shows only in these frames of a player."""
    return tag("div", *children, data_from=first, data_to=last)


def badge(text: str, color: str = "gray") -> Html:
    return tag("span", text, kind=f"badge {color}")


def caption(text: str) -> Html:
    return tag("p", text, kind="caption") if text else Html()


def table(head: Sequence[object], rows: Iterable[Sequence[object]], marked: object = None) -> Html:
    """Return a table that scrolls. The row that starts with `marked` stands out."""
    lines = [tag("tr", *(tag("th", title) for title in head))]
    for row in rows:
        cells = [tag("td", cell) for cell in row]
        lines.append(tag("tr", *cells, kind="marked" if row[0] == marked else None))
    return tag("div", tag("table", *lines), kind="scroll")
