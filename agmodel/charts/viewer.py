"""The viewer of heatmaps, whose scripts and styles are in static/. A page or a file hosts it."""

from collections.abc import Sequence
from pathlib import Path

from agmodel.charts.head_grid import beside_heads
from agmodel.charts.heatmap import GREEN, Heatmap
from agmodel.charts.heatmap_html import heatmap_html
from agmodel.charts.markup import Html, caption, tag

SKELETON = """<form hidden>
<button type="button" name="back">Back</button><button type="button" name="play">Play</button>
<button type="button" name="next">Next</button><input type="range" min="0"><output></output>
</form><main>{}</main>
"""
DOCUMENT = """<!doctype html>
<meta charset="utf-8"><meta name="viewport" content="width=device-width">
{title}<style>{css}</style>
<body data-frames="{frames}">{body}<script type="module">{js}</script>
"""


def _read(*names: str) -> str:
    folder = Path(__file__).with_name("static")
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


TERMS_CSS = _read("terms.css")
CSS = _read("viewer.css", "heads.css") + TERMS_CSS
JS = _read("fit.js", "viewer.js", "heads.js")


def section(title: str, color: str, head: Html, body: Html) -> Html:
    header = tag("header", tag("h4", title) if title else Html(), head)
    return tag("section", header, tag("div", body, kind="body"), style=f"--color:{color}")


def document(heatmap: Heatmap, color: str, captions: Sequence[str]) -> str:
    """Return a page that needs no other file and no network. The first caption is its title."""
    title, *below = captions or [""]
    frames = [row.last_step for row in heatmap.rows] or [0]
    body = heatmap_html(heatmap, frames[-1])
    head = caption(" · ".join(filter(None, [*below, heatmap.never_looked])))
    if heatmap.heads:
        head = Html(head + tag("p", heatmap.heads.name, kind="shown"))
        body = beside_heads(body, heatmap, exact=True)
    panels = tag("div", section(title, color, head, body), kind="panels")
    return DOCUMENT.format(
        title=tag("title", title or "Attention"),
        css=CSS + _read("file.css"),
        frames=" ".join(map(str, frames)),
        body=SKELETON.format(panels + caption(legend([heatmap]))),
        js=JS + _read("file.js"),
    )


def in_notebook(heatmap: Heatmap) -> str:
    """Return the page in a frame, so that its script and styles and the notebook's stay apart."""
    page = document(heatmap, GREEN, ())
    style = "width:100%;height:560px;border:0"
    return tag("iframe", srcdoc=page, sandbox="allow-scripts", title="Attention", style=style)


def legend(heatmaps: Sequence[Heatmap | None]) -> str:
    """Say how to read these heatmaps."""
    shown = [heatmap for heatmap in heatmaps if heatmap]
    sentences = ["Each row is a step: what it wrote, and where it looked."]
    if any(heatmap.has_links and not heatmap.inferred for heatmap in shown):
        sentences.append("Outlines show where it should look.")
    if any(heatmap.has_links and heatmap.inferred for heatmap in shown):
        sentences.append("Dashed outlines are inferred links, which may be wrong.")
    if any(heatmap.unread for heatmap in shown):
        sentences.append("No step looked mainly at a shaded word.")
    if any(heatmap.grey_column is not None for heatmap in shown):
        sentences.append("Idle heads rest on the grey first column. The others share the rest.")
    if any(row.forced for heatmap in shown for row in heatmap.rows):
        sentences.append("◆ marks forced attention, and » an output that it changed.")
    return " ".join(sentences)
