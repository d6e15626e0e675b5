"""A language model's decoding as text: pick a written token, and see where it came from."""

from agmodel.analysis.labels import model_label
from agmodel.analysis.maps import spelled_apart
from agmodel.charts.head_grid import DARKER
from agmodel.charts.heatmap import Heatmap, Row
from agmodel.charts.markup import Html, joined, tag
from agmodel.heads.findings import as_percent
from agmodel.runs.catalog import ModelRuns
from agmodel.runs.run import Run
from agmodel.trace import Trace
from agmodel.ui import choices
from agmodel.ui.decodings import Decoded
from agmodel.ui.side_by_side import Panel


def picked(trace: Trace) -> int:
    """Return the step whose token the visitor has picked."""
    return min(choices.STEP.number(0), len(trace.steps) - 1)


def above_the_map(panel: Panel, place: int, run: Run, decoded: Decoded) -> Panel:
    """Add the lines of text to the panel at `place`. A click on a word acts as one on its cell."""
    trace, heatmap = decoded.trace, panel.heatmap
    if trace.prompt is None or not heatmap:
        return panel
    picked_row = next(row for row in heatmap.rows if row.last_step >= picked(trace))
    visible = [p for p in heatmap.positions if p < trace.prompt + picked_row.step]
    block = decoded.steering.block
    lines = {
        "Writes": [_written_token(row, row is picked_row) for row in heatmap.rows],
        "Looks at": [_read_token(heatmap, picked_row, p, place, p in block) for p in visible],
        "Likeliest": _candidate_badges(run, decoded, picked_row.step),
    }
    parts = []
    for name, tokens in lines.items():
        parts += [tag("small", name), tag("p", *tokens, kind="scroll")]
    return panel._replace(body=joined([tag("div", *parts, kind="tokens"), panel.body]))


def finding(model: ModelRuns, decoded: Decoded, condition: str) -> str:
    """Say what the model writes at the first step that differs from `decoded.before`.

    If none differs, the picked step is described. `condition` starts the sentence by saying how
    attention was steered, and is empty if it was not.
    """
    trace, before = decoded.trace, decoded.before
    pairs = enumerate(zip(trace.steps, before.steps, strict=False))
    step = next((step for step, (now, was) in pairs if now != was), picked(trace))

    compares = bool(condition) and step < len(before.steps)
    token, probability = trace.candidates[step][0]
    old_token, old_probability = before.candidates[step][0] if compares else (token, probability)
    text, old_text = spelled_apart(model.first, [token, old_token])
    sentence = f"{model_label(model)} writes “{text}” ({as_percent(probability)}) at step {step}"
    if compares:
        sentence += f", where it wrote “{old_text}” ({as_percent(old_probability)})"
    return f"{condition}{sentence}."


def _written_token(row: Row, is_picked: bool) -> Html:
    text = row.wrote.strip(" ") or row.wrote
    return tag("button", text, data_action=f"pick {row.step}", aria_pressed=str(is_picked).lower())


def _read_token(heatmap: Heatmap, row: Row, position: int, place: int, blocked: bool) -> Html:
    """Return a button for a token, shaded by the row's attention on it.

    The token in the grey column is not shaded, and shows its weight as a number.
    """
    text = heatmap.source[position]
    weight = row.weights[position]
    title = f"Position {position}: {weight:.1%}"
    if position == heatmap.grey_column:
        shade = 0.0
        share = tag("small", f" {weight:.0%}", kind="badge gray")
        title += ". Idle heads rest here"
    else:
        shade = heatmap.shade(row, position) ** DARKER
        share = Html()
    return tag(
        "button",
        text.strip(" ") or text,
        share,
        kind="blocked" if blocked else None,
        style=f"--shade:{shade:.0%}",
        title=title,
        data_action=f"cell {place} {row.step} {position}",
    )


def _candidate_badges(run: Run, decoded: Decoded, step: int) -> list[Html]:
    """Return a badge for each of a step's likeliest tokens, with its probability.

    A badge also gives the token's probability in `decoded.before`, if that decoding has other
    probabilities but wrote the same up to this step. It may be steered too: with both edits and a
    control, it lacks only the edits.
    """
    trace, before = decoded.trace, decoded.before
    same_so_far = step < len(before.steps) and before.steps[:step] == trace.steps[:step]
    probabilities_differ = trace.candidates != before.candidates
    was = dict(before.candidates[step]) if same_so_far and probabilities_differ else {}
    badges = []
    likeliest = dict(trace.candidates[step])
    texts = spelled_apart(run, list(likeliest))
    for text, (token, probability) in zip(texts, likeliest.items(), strict=True):
        figures = f" {as_percent(probability)}"
        if token in was:
            figures += f", was {as_percent(was[token])}"
        badges.append(tag("span", tag("b", text), figures, kind="badge gray"))
    return badges
