"""What the Attention page says above its maps: the finding, then the input and its answer."""

import math
from collections.abc import Mapping, Sequence

from agmodel.analysis.inputs import Typed
from agmodel.analysis.inspection import provenance, spelled
from agmodel.analysis.labels import group_label, listed
from agmodel.charts.markup import Html, badge, tag
from agmodel.heads.findings import chance
from agmodel.runs.catalog import Group
from agmodel.steering import Steering
from agmodel.ui.attention import continuation
from agmodel.ui.decodings import Decoded, View

CONDITIONS = {
    "own": "",
    "oracle": "With the oracle, ",
    "uniform": "With attention spread evenly, ",
    "shifted": "With attention shifted by one, ",
}


def finding(decoded: Mapping[Group, Decoded], steering: Steering, view: View, side: str) -> str:
    traces = {group_label(group): each.trace for group, each in decoded.items()}
    (name, trace), first = next(iter(traces.items())), next(iter(decoded.values()))
    if side:
        return (
            f"Each row shows where one token of the {side.replace('source', 'input')} looks in it."
        )
    if view.hidden or view.player:
        return "Each step looks at the input, and then writes. What will it write?"
    condition = CONDITIONS[steering.control]
    if edited := [each for each in decoded.values() if each.steering.edits]:
        *earlier, (step, position) = steering.edits
        looking = f"step {step} looking at “{_token(decoded, edited[0], position)}”"
        condition = f"With {f'{len(earlier) + 1} steps edited' if earlier else looking}, "
    elif steering.block:
        latest, count = _token(decoded, first, steering.block[-1]), len(steering.block)
        condition = f"With {f'{count} tokens' if count > 1 else f'“{latest}”'} blocked, "
    if first.options.target:
        log_chance, name = max((t.log_probability or 0, name) for name, t in traces.items())
        most = ", the most of these models" if len(traces) > 1 else ""
        return (
            f"{condition}{name} gives your output a chance of {chance(math.exp(log_chance))}{most}."
        )
    if trace.prompt is not None and trace.correct is None:
        return continuation.finding(next(iter(decoded)), first, condition)
    if edited or (condition and trace.correct is None):
        changed = [group_label(g) for g, d in decoded.items() if d.trace.output != d.before.output]
        same = [name for name in traces if name not in changed]
        parts = _do(changed, "write", "something else"), _do(same, "write", "the same as before")
    elif trace.correct is not None:
        right, wrong = ([n for n, t in traces.items() if t.correct is has] for has in (True, False))
        where = f" at step {traces[wrong[0]].first_error}" if len(wrong) == 1 else ""
        parts = _do(right, "get", "this input right"), _do(wrong, "make", f"a mistake{where}")
    else:
        share = sum(map(max, trace.attention)) / len(trace.attention)
        return f"On average, a step of {name} puts {share:.0%} of this attention on one token."
    return condition + ", and ".join(filter(None, parts)) + "."


def strip(typed: Typed, decoded: Mapping[Group, Decoded], view: View, *tools: Html) -> Html:
    runs = [(group.first, each) for group, each in decoded.items()]
    answers = [run.record.data.tokenizer.join(a) for run, d in runs if (a := d.trace.answer)]
    remarks = list(dict.fromkeys(provenance(run, each.example) for run, each in runs))
    parts: list[object] = [typed]
    if answers and not view.hidden:
        last = view.player.values[-1] if view.player else None
        parts.append(tag("span", " → ", tag("b", answers[-1]), data_from=last))
        remarks.append("One of several right answers" if len(set(answers)) > 1 else "")
    remarks.append("" if answers else "The answer is not known")
    line = tag("p", *parts, *map(badge, filter(None, remarks)), kind="scroll")
    return tag("div", line, *tools, kind="strip")


def _token(decoded: Mapping[Group, Decoded], one: Decoded, position: int) -> str:
    """An output that has changed may no longer reach the position."""
    run, source = next(g.first for g in decoded if decoded[g] is one), one.trace.source
    return spelled(run, source[position]) if source[position:] else str(position)


def _do(names: Sequence[str], verb: str, what: str) -> str:
    if len(names) == 1:
        return f"{names[0]} {verb}s {what}"
    return (
        f"{f'{len(names)} models' if names[3:] else listed(names)} {verb} {what}" if names else ""
    )
