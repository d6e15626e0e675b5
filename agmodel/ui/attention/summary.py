"""What the Attention page says above its maps: the finding, then the input and its answer."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from agmodel.analysis.inputs import Typed
from agmodel.analysis.inspection import provenance
from agmodel.analysis.labels import listed, model_label
from agmodel.analysis.maps import spelled
from agmodel.charts.markup import Html, badge, tag
from agmodel.heads.findings import as_percent
from agmodel.runs.catalog import ModelRuns
from agmodel.steering import Steering
from agmodel.ui.attention import continuation, edits
from agmodel.ui.decodings import Decoded, PanelOptions

MOST_NAMED = 3  # models, in one clause
CONTROLS = {
    "own": "",
    "oracle": "the oracle",
    "uniform": "attention spread evenly",
    "shifted": "attention shifted by one",
}


def finding(
    decoded: Mapping[ModelRuns, Decoded], steering: Steering, view: PanelOptions, side: str
) -> str:
    """Return the page's headline."""
    if side:
        where = "input" if side == "source" else side
        return f"Each row shows where one token of the {where} looks in it."
    model, first = next(iter(decoded.items()))
    if (view.hidden or view.player) and first.options.target:
        return "Each step looks at the input, and is then given the next token of your output."
    if view.hidden:
        return "Each step looks at the input, and then writes. What will it write?"
    if view.player:
        return "Each step looks at the input, and then writes one token."
    condition = _condition(decoded, steering)
    has_answer = first.trace.correct is not None
    is_edited = any(each.steering.edits for each in decoded.values())
    if first.options.target:
        return condition + _on_supplied_output(decoded)
    if first.trace.prompt is not None and not has_answer:
        return continuation.finding(model, first, condition)
    if is_edited or (condition and not has_answer):
        return condition + _on_changes(decoded)
    if has_answer:
        return condition + _on_outcomes(decoded)
    share = fmean(map(max, first.trace.attention))
    name = model_label(model)
    return f"On average, a step of {name} puts {share:.0%} of this attention on one token."


def strip(
    typed: Typed, decoded: Mapping[ModelRuns, Decoded], view: PanelOptions, *tools: Html
) -> Html:
    """Return the line with the input, its answer, whether training saw it, and the tools."""
    answers = []
    remarks = []
    for model, each in decoded.items():
        if each.trace.answer:
            answers.append(model.first.record.data.tokenizer.join(each.trace.answer))
        remarks.append(provenance(model.first, each.example))
    parts: list[object] = [typed]
    if not answers:
        remarks.append("The answer is not known")
    elif not view.hidden:
        parts.append(tag("span", " → ", tag("b", answers[-1]), data_from=view.last_frame))
        if len(set(answers)) > 1:
            remarks.append("One of several right answers")
    badges = [badge(remark) for remark in dict.fromkeys(remarks) if remark]
    return tag("div", tag("p", *parts, *badges, kind="scroll"), *tools, kind="strip")


def _condition(decoded: Mapping[ModelRuns, Decoded], steering: Steering) -> str:
    """Return the start of a sentence that says how attention was steered, if it was."""
    parts = [CONTROLS[steering.control]]
    blocking = [model for model, each in decoded.items() if each.steering.block]
    words = edits.blocked_words()
    if blocking and len(words) > 1:
        parts.append(f"{len(set(steering.block))} tokens blocked")
    elif blocking:
        parts.append(f"“{_text_at(words[0], blocking[0], decoded)}” blocked")
    edited = [model for model, each in decoded.items() if each.steering.edits]
    if edited and len(steering.edits) > 1:
        parts.append(f"{len(steering.edits)} steps edited")
    elif edited:
        ((step, position),) = steering.edits
        parts.append(f"step {step} looking at “{_text_at([position], edited[0], decoded)}”")
    return f"With {listed([part for part in parts if part])}, " if any(parts) else ""


def _text_at(
    positions: Sequence[int], model: ModelRuns, decoded: Mapping[ModelRuns, Decoded]
) -> str:
    """Return the text at these positions, or a number if a changed output is too short for them."""
    source = decoded[model].trace.source
    if max(positions) >= len(source):
        return str(max(positions))
    return spelled(model.first, *(source[position] for position in positions))


def _on_supplied_output(decoded: Mapping[ModelRuns, Decoded]) -> str:
    best = max(decoded, key=lambda model: decoded[model].trace.log_probability or 0)
    probability = as_percent(math.exp(decoded[best].trace.log_probability or 0))
    most = ", the most of these models" if len(decoded) > 1 else ""
    return f"{model_label(best)} gives your output a probability of {probability}{most}."


def _on_changes(decoded: Mapping[ModelRuns, Decoded]) -> str:
    changed = [model for model, each in decoded.items() if each.trace.output != each.before.output]
    same = [model for model in decoded if model not in changed]
    return _sentence(
        _clause(changed, "write", "something else"), _clause(same, "write", "the same as before")
    )


def _on_outcomes(decoded: Mapping[ModelRuns, Decoded]) -> str:
    right = [model for model, each in decoded.items() if each.trace.correct]
    wrong = [model for model, each in decoded.items() if each.trace.correct is False]
    where = f" at step {decoded[wrong[0]].trace.first_error}" if len(wrong) == 1 else ""
    return _sentence(
        _clause(right, "get", "this input right"), _clause(wrong, "make", f"a mistake{where}")
    )


def _clause(models: Sequence[ModelRuns], verb: str, rest: str) -> str:
    """Return a clause with these models as its subject, or nothing if there are none."""
    names = [model_label(model) for model in models]
    if not names:
        return ""
    if len(names) == 1:
        return f"{names[0]} {verb}s {rest}"
    subject = listed(names) if len(names) <= MOST_NAMED else f"{len(names)} models"
    return f"{subject} {verb} {rest}"


def _sentence(*clauses: str) -> str:
    return ", and ".join(filter(None, clauses)) + "."
