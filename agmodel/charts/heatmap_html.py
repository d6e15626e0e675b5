"""A heatmap as HTML: labels around cells in SVG, and the output under them. viewer.py shows it."""

from agmodel.charts.heatmap import UNKNOWN, Cell, Heatmap, Row, Word
from agmodel.charts.markup import Html, caption, joined, tag, verbatim

SHORT_LINE = 20  # characters; a longer output begins under the labels, not the cells


def heatmap_html(heatmap: Heatmap, last_frame: int | None = None) -> Html:
    """With a player's `last_frame`, each row shows from its step on, and the answer at the end.

    A large map scrolls to its first mistake or the current step, above a view of the whole.
    """
    stepping = last_frame is not None
    cells, rows, positions = _cells(heatmap, stepping), heatmap.rows, heatmap.positions
    columns = (_column_label(heatmap, position, stepping) for position in positions)
    shape = f"--rows:{len(rows)};--columns:{len(positions)}"
    grid = tag(
        "div",
        tag("div", kind="corner"),
        tag("div", *columns, kind="columns"),
        tag("div", *(_row_label(row, stepping) for row in rows), kind="rows"),
        cells,
        kind="map",
        style=shape,
    )
    window = tag("div", grid, kind="scroll window" + (" large" if heatmap.is_large else ""))
    parts = [window, _lines(heatmap, last_frame)]
    if heatmap.is_large:
        whole = tag("div", cells, kind="whole", style=shape)
        about = caption("The map above scrolls. This is all of it.")
        parts.append(tag("div", about, whole, kind="overview"))
    return joined(parts)


def _column_label(heatmap: Heatmap, position: int, stepping: bool) -> Html:
    first = heatmap.written_at(position) if stepping else None
    unknown = Html() if first is None else tag("bdi", UNKNOWN, data_from=0, data_to=first - 1)
    label = tag("bdi", heatmap.source[position], data_from=first)
    return tag("div", unknown, label, tag("small", position))


def _row_label(row: Row, stepping: bool) -> Html:
    first, kind = row.last_step if stepping else None, "wrong" if row.is_wrong else None
    label = tag("bdi", row.label, kind=kind, data_from=first, dir="ltr")
    unknown = tag("bdi", UNKNOWN, data_from=0, data_to=row.last_step - 1) if stepping else Html()
    return tag("div", tag("small", row.steps), unknown, label)


def _lines(heatmap: Heatmap, last_frame: int | None) -> Html:
    def shown(word: Word) -> Html:
        kind, first = "wrong" if word.wrong else None, None if last_frame is None else word.step
        text = word.text if word.wrong and word.text.isspace() else verbatim(word.text)
        return tag("span", text, kind=kind, data_from=first)

    if not heatmap.output:
        return Html()
    output = Html(heatmap.gap.join(map(shown, heatmap.output)))
    parts = [tag("small", "Output"), tag("p", tag("bdi", output), kind="output scroll")]
    if heatmap.answer:
        parts.append(tag("small", "Answer", data_from=last_frame))
        parts.append(tag("p", tag("bdi", heatmap.answer), kind="scroll", data_from=last_frame))
    is_long = sum(len(word.text) for word in heatmap.output) > SHORT_LINE
    return tag("div", *parts, kind="lines long" if is_long else "lines")


def _cells(heatmap: Heatmap, stepping: bool) -> Html:
    """Cells are placed in percent, so that the map stretches and its strokes do not."""
    rows, columns = heatmap.rows, {p: index for index, p in enumerate(heatmap.positions)}
    across, down = 100 / len(columns), 100 / max(len(rows), 1)
    size = f'width="{across:.5g}%" height="{down:.5g}%"'
    first_mistake = next((row for row in rows if row.is_wrong), None)

    def at(line: int, position: int, inset: float = 0) -> str:
        return f'x="{(columns[position] + inset) * across:.5g}%" y="{(line + inset) * down:.5g}%"'

    def weight(line: int, cell: Cell) -> str:
        tip = f"<title>Step {rows[line].steps}, position {cell.position}: {cell.weight:.1%}</title>"
        place, shade = at(line, cell.position), heatmap.shade(rows[line], cell.position)
        grey = ' fill="gray"' if heatmap.first_apart and not columns[cell.position] else ""
        return f'<rect {place} {size}{grey} fill-opacity="{shade:.3f}">{tip}</rect>'

    under, over = [], []  # or a cell would cover half of its neighbour's outline
    for line, row in enumerate(rows):
        cells, first = list(heatmap.cells(row)), row.last_step if stepping else None
        marks = [f'<rect class="guided" {at(line, c.position)} {size}/>' for c in cells if c.guided]
        marks += [f"<text {at(line, c.position, 0.5)}>◆</text>" for c in cells if c.forced]
        if (stepping or row is first_mistake) and row.belongs_at in columns:
            marks.append(f'<rect class="focus" {at(line, row.belongs_at)} {size}/>')
        weights = Html("".join(weight(line, cell) for cell in cells))
        under.append(tag("g", weights, kind="weights", data_from=first))
        over.append(tag("g", Html("".join(marks)), kind="marks", data_from=first))
    return tag(
        "svg",
        *under,
        *over,
        Html(f'<rect class="cursor" {size}/>'),
        kind="inferred" if heatmap.inferred else None,
        role="img",
        aria_label="Attention by step and position",
        data_steps=" ".join(str(row.step) for row in rows),
        data_positions=" ".join(map(str, columns)),
    )
