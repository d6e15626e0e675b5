"""A heatmap for a page: labels in HTML around cells in SVG, styled by ui/side_by_side.css.

It follows the page's theme and width by itself, and a player steps through it in the browser.
"""

from collections.abc import Sequence

from agmodel.charts.heatmap import UNKNOWN, Cell, Heatmap, Row
from agmodel.charts.heatmap_picture import round_numbers
from agmodel.charts.markup import Html, caption, joined, tag
from agmodel.charts.text import visible

CHARACTER_WIDTH, NUMBER_WIDTH = 6.4, 20  # in pixels, like all sizes here
NARROWEST, WIDEST, USUAL_WIDTH = 17, 64, 140  # a column, and all columns together
MOST_LABEL_WIDTH, SCROLLING_WIDTH = 170, 340
STEPPED_ROWS = 20  # more would push what is said of a step off the screen


def heatmap_html(heatmap: Heatmap, stepping: bool = False, label_room: int = 0) -> Html:
    """A large one scrolls to its first error or the current step, above a view of the whole.

    Maps that take turns in one place share a `label_room`, so that their cells stay put.
    """
    labelled = _labelled(heatmap, stepping, max(label_room, label_width(heatmap)))
    if not heatmap.is_large:
        return labelled
    note = caption("Scroll to see other steps. Below is the whole map.")
    return joined([labelled, note, _whole(heatmap, stepping)])


def least_width(heatmap: Heatmap) -> int:
    """The width at which the map need not scroll. One that always scrolls gets a usable width."""
    if heatmap.is_large:
        return SCROLLING_WIDTH
    return label_width(heatmap) + _column_width(heatmap) * len(heatmap.positions)


def most_width(heatmap: Heatmap) -> int:
    return label_width(heatmap) + WIDEST * len(heatmap.positions)


def label_width(heatmap: Heatmap) -> int:
    longest = max((len(row.label) for row in heatmap.rows), default=0)
    numbers = NUMBER_WIDTH * (2 if any(row.pieces > 1 for row in heatmap.rows) else 1)
    return numbers + min(round(CHARACTER_WIDTH * longest), MOST_LABEL_WIDTH)


def _column_width(heatmap: Heatmap) -> int:
    return min(max(USUAL_WIDTH // len(heatmap.positions), NARROWEST), WIDEST)


def _labelled(heatmap: Heatmap, stepping: bool, label_room: int) -> Html:
    width, count = _column_width(heatmap), len(heatmap.positions)
    height = min(max(400 // max(len(heatmap.rows), 1), 18), 28) * len(heatmap.rows)
    columns = (_column_label(heatmap.source[p], p, width) for p in heatmap.positions)
    grid = tag(
        "div",
        tag("div", kind="corner", style=f"min-width:{label_room}px"),
        tag("div", *columns, kind="columns"),
        tag("div", *(_row_label(row, stepping) for row in heatmap.rows), kind="rows"),
        _cells(heatmap, stepping),
        kind="map",
        style=f"--least:{width * count}px;--most:{WIDEST * count}px;--height:{height}px",
    )
    scrolls = heatmap.is_large or (stepping and len(heatmap.rows) > STEPPED_ROWS)
    return tag("div", grid, kind="scroll large" if scrolls else "scroll")


def _whole(heatmap: Heatmap, stepping: bool) -> Html:
    def numbers(shown: Sequence[int], side: str) -> Html:
        return joined(
            tag("small", shown[place], style=f"{side}:{(place + 0.5) / len(shown):.2%}")
            for place in round_numbers(range(len(shown)))
        )

    return tag(
        "div",
        tag("div", kind="corner"),
        tag("div", numbers(heatmap.positions, "left"), kind="columns"),
        tag("div", numbers([row.step for row in heatmap.rows], "top"), kind="rows"),
        _cells(heatmap, stepping),
        kind="map whole",
        style=f"--least:0px;--most:480px;--height:{min(18 * len(heatmap.rows), 260)}px",
    )


def _column_label(token: str, position: int, room: int) -> Html:
    turned = CHARACTER_WIDTH * len(visible(token)) > room
    return tag("div", tag("bdi", token, kind="turned" if turned else None), tag("small", position))


def _row_label(row: Row, stepping: bool) -> Html:
    first = row.last_step if stepping else None
    label = tag(
        "bdi", row.label, kind="wrong" if row.is_wrong else None, data_from=first, dir="ltr"
    )
    unknown = tag("bdi", UNKNOWN, data_from=0, data_to=row.last_step - 1) if stepping else Html()
    return tag("div", tag("small", row.steps), unknown, label)


def _cells(heatmap: Heatmap, stepping: bool) -> Html:
    """Cells are placed in percent, so that the map stretches and its strokes do not."""
    rows, positions = heatmap.rows, heatmap.positions
    across, down = 100 / len(positions), 100 / max(len(rows), 1)
    first_error = next((row for row in rows if row.is_wrong), None)
    columns = {position: index for index, position in enumerate(positions)}
    lines = {row.step: index for index, row in enumerate(rows)}

    def corner(step: int, position: int, inset: float = 0) -> str:
        x, y = columns[position] + inset, lines[step] + inset
        return f'x="{x * across:.5g}%" y="{y * down:.5g}%"'

    def weight(row: Row, cell: Cell) -> str:
        tip = f"<title>Step {row.steps}, position {cell.position}: {cell.weight:.1%}</title>"
        place = corner(cell.step, cell.position)
        return f'<rect {place} {size} fill-opacity="{cell.weight:.3f}">{tip}</rect>'

    size = f'width="{across:.5g}%" height="{down:.5g}%"'
    under, over = [], []  # or a cell would cover half of its neighbour's outline
    for row in rows:
        cells, step = list(heatmap.cells(row)), row.step
        marks = [
            f'<rect class="guided" {corner(step, c.position)} {size}/>' for c in cells if c.guided
        ]
        marks += [f"<text {corner(step, c.position, 0.5)}>◆</text>" for c in cells if c.forced]
        if (stepping or row is first_error) and row.belongs_at in columns:
            frames = f'data-from="{step}" data-to="{row.last_step}"'
            frames = frames if stepping and row is not rows[-1] else ""
            marks.append(f'<rect class="focus" {corner(step, row.belongs_at)} {size} {frames}/>')
        first = row.last_step if stepping else None
        under.append(tag("g", Html("".join(weight(row, c) for c in cells)), data_from=first))
        over.append(tag("g", Html("".join(marks)), kind="marks", data_from=first))
    return tag(
        "svg",
        *under,
        *over,
        kind="inferred" if heatmap.inferred else None,
        role="img",
        aria_label="Attention by step and position",
        data_steps=" ".join(map(str, lines)),
        data_positions=" ".join(map(str, columns)),
    )
