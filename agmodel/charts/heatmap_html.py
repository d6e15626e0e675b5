"""A heatmap as HTML: labels around cells in SVG, and the output under them. viewer.py shows it."""

from agmodel.charts.heatmap import UNKNOWN, Gap, Heatmap, Row, Word
from agmodel.charts.markup import Html, caption, joined, tag, verbatim

SHORT_LINE = 20  # characters; a longer output begins under the labels, not the cells


def heatmap_html(heatmap: Heatmap, last_frame: int | None = None) -> Html:
    """Return the map and its output. A large map scrolls, above a view of the whole.

    With a player's `last_frame`, each row shows from its step on, and the answer at the end.
    """
    cells = _cells(heatmap, last_frame)
    columns = [_column_label(heatmap, position, last_frame) for position in heatmap.positions]
    rows = [_row_label(heatmap, line, last_frame) for line in heatmap.lines]
    shape = f"--rows:{len(rows)};--columns:{len(columns)}"
    grid = tag(
        "div",
        tag("div", kind="corner"),
        tag("div", *columns, kind="columns"),
        tag("div", *rows, kind="rows"),
        cells,
        kind="map",
        style=shape,
    )
    window = tag("div", grid, kind="scroll window" + (" large" if heatmap.is_large else ""))
    parts = [window, _output_and_answer(heatmap, last_frame)]
    if heatmap.is_large:
        whole = tag("div", cells, kind="whole", style=shape)
        about = caption("The map above scrolls. This is all of it.")
        parts.append(tag("div", about, whole, kind="overview"))
    return joined(parts)


def _first_frame(line: Row | Gap, last_frame: int | None) -> int | None:
    """Return the frame from which a player shows this line, or None if there is no player."""
    if last_frame is None:
        return None
    return line.last_step if isinstance(line, Row) else min(line.step, last_frame)


def _column_label(heatmap: Heatmap, position: int, last_frame: int | None) -> Html:
    first = None if last_frame is None else heatmap.shown_from(position)
    parts = [tag("bdi", heatmap.source[position], data_from=first), tag("small", position)]
    if first is not None:
        parts.insert(0, tag("bdi", UNKNOWN, data_from=0, data_to=first - 1))
    if position in heatmap.unread:
        parts.append(tag("span", kind="unread", title="Never looked at", data_from=last_frame))
    return tag("div", *parts)


def _row_label(heatmap: Heatmap, line: Row | Gap, last_frame: int | None) -> Html:
    first = _first_frame(line, last_frame)
    text = heatmap.label(line)
    if isinstance(line, Gap):
        label = tag("bdi", text, kind="wrong missing", title=text, data_from=first, dir="ltr")
        return tag("div", label)
    label = tag("bdi", text, kind="wrong" if line.is_wrong else None, data_from=first, dir="ltr")
    unknown = Html() if first is None else tag("bdi", UNKNOWN, data_from=0, data_to=first - 1)
    return tag("div", tag("small", line.steps), unknown, label)


def _output_and_answer(heatmap: Heatmap, last_frame: int | None) -> Html:
    """Return the lines under a map: the output with its mistakes, and the answer if it differs."""

    def shown(word: Word) -> Html:
        first = None if last_frame is None else word.step
        text = word.text if word.wrong and word.text.isspace() else verbatim(word.text)
        return tag("span", text, kind="wrong" if word.wrong else None, data_from=first)

    if not heatmap.output:
        return Html()
    output = Html(heatmap.separator.join(map(shown, heatmap.output)))
    parts = [tag("small", "Output"), tag("p", tag("bdi", output), kind="output scroll")]
    if heatmap.answer:
        parts.append(tag("small", "Answer", data_from=last_frame))
        parts.append(tag("p", tag("bdi", heatmap.answer), kind="scroll", data_from=last_frame))
    is_long = sum(len(word.text) for word in heatmap.output) > SHORT_LINE
    return tag("div", *parts, kind="lines long" if is_long else "lines")


class _Grid:
    """Places cells in percent, so that the map stretches and its strokes do not."""

    def __init__(self, heatmap: Heatmap) -> None:
        self.columns = {position: index for index, position in enumerate(heatmap.positions)}
        self.across = 100 / len(self.columns)
        self.down = 100 / max(len(heatmap.lines), 1)
        self.width = f'width="{self.across:.5g}%"'
        self.height = f'height="{self.down:.5g}%"'

    def at(self, index: int, position: int, inset: float = 0) -> str:
        x = (self.columns[position] + inset) * self.across
        return f'x="{x:.5g}%" y="{(index + inset) * self.down:.5g}%"'

    def cell(self, index: int, position: int) -> str:
        return f"{self.at(index, position)} {self.width} {self.height}"

    def line(self, index: int) -> str:
        return f'y="{index * self.down:.5g}%" width="100%" {self.height}'

    def column(self, position: int) -> str:
        return f'{self.at(0, position)} {self.width} height="100%"'


def _cells(heatmap: Heatmap, last_frame: int | None) -> Html:
    """Return the SVG. Marks lie over all weights, or a cell would hide a neighbour's outline."""
    grid = _Grid(heatmap)
    lines = heatmap.lines
    first_mistake = next(iter(heatmap.mistakes), None)
    last_step = max((row.step for row in heatmap.rows), default=0)
    background, under, over = [], [], []
    for index, line in enumerate(lines):
        first = _first_frame(line, last_frame)
        if isinstance(line, Gap):
            background.append(Html(f'<rect class="gap" {grid.line(index)}/>'))
            marks = [f'<rect class="guided" {grid.cell(index, p)}/>' for p in line.guided]
            focus = (line.guided or heatmap.positions)[0]
        else:
            weights, marks = _row(heatmap, line, index, grid)
            under.append(tag("g", weights, kind="weights", data_line=index, data_from=first))
            focus = line.belongs_at
        # A large map scrolls to the focus of its first mistake, or of a player's step.
        if (first is not None or line is first_mistake) and focus in grid.columns:
            marks.append(f'<rect class="focus" {grid.cell(index, focus)}/>')
        over.append(tag("g", Html("".join(marks)), kind="marks", data_from=first))
    if heatmap.unread:
        bands = "".join(f'<rect class="unread" {grid.column(p)}/>' for p in heatmap.unread)
        background.append(tag("g", Html(bands), data_from=last_frame))
    return tag(
        "svg",
        *background,
        *under,
        *over,
        Html(f'<rect class="cursor" {grid.width} {grid.height}/>'),
        kind="inferred" if heatmap.inferred else None,
        role="img",
        aria_label="Attention by step and position",
        # A click on a gap steers the step that should have begun to fill it.
        data_steps=" ".join(str(min(line.step, last_step)) for line in lines),
        data_positions=" ".join(map(str, heatmap.positions)),
    )


def _row(heatmap: Heatmap, row: Row, index: int, grid: _Grid) -> tuple[Html, list[str]]:
    """Return a row's shaded cells, and the outlines and diamonds that go over them."""
    weights, outlines, diamonds = [], [], []
    for cell in heatmap.cells(row):
        place = grid.cell(index, cell.position)
        is_grey = cell.position == heatmap.grey_column
        fill = ' fill="gray"' if is_grey else ""
        shade = heatmap.shade(row, cell.position)
        tip = f"<title>Step {row.steps}, position {cell.position}: {cell.weight:.1%}</title>"
        weights.append(f'<rect {place}{fill} fill-opacity="{shade:.3f}">{tip}</rect>')
        if cell.guided:
            outlines.append(f'<rect class="guided" {place}/>')
        if cell.forced:
            diamonds.append(f"<text {grid.at(index, cell.position, 0.5)}>◆</text>")
    return Html("".join(weights)), outlines + diamonds
