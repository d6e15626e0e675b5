"""The Python that repeats what the Attention page shows."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from agmodel.analysis.inputs import Typed
from agmodel.analysis.inspection import DEFAULT_OPTIONS, Options
from agmodel.runs.catalog import ModelRuns
from agmodel.runs.run import Run
from agmodel.steering import Steering


def as_python(
    steerings: Mapping[ModelRuns, Steering],
    typed: Typed,
    options: Options = DEFAULT_OPTIONS,
    side: str = "",
    ranked: Collection[ModelRuns] = (),
    split: str = "",
) -> str:
    """Return a script with one loop for the runs that are steered alike.

    `side` asks for that self-attention. The `ranked` runs also rank their heads, on the input or
    over `split`.
    """
    the_input = repr(typed.text)
    if typed.features:
        the_input += f", features={typed.features!r}"
    chosen_options = [f"{name}={value!r}" for name, value in options._asdict().items() if value]
    supplied = f"{the_input}, target={options.target!r}" if options.target else the_input
    ranked_on = f"split={split!r}" if split else supplied

    names_by_body = defaultdict(list)
    for model, steering in steerings.items():
        run = model.first
        arguments = [the_input, *_steering_arguments(steering), *chosen_options]
        lines = [
            f"run = {_loading(run, steering, split if model in ranked else '')}",
            f"trace = run.predict({', '.join(arguments)})",
            "print(trace.text)  # in a notebook, display(trace) draws the heatmap",
        ]
        if side and run.predictor.model.self_attends:
            lines.append(f"trace = trace.within({side!r})")
        if model in ranked:
            lines.append(f"print(run.rank_heads({ranked_on}))")
        body = "".join(f"    {line}\n" for line in lines)
        names_by_body[body].append(model.name if model.shipped else str(run.path))
    loops = [f"\nfor name in {names!r}:\n{body}" for body, names in names_by_body.items()]
    return "import agmodel\n" + "".join(loops)


def _loading(run: Run, steering: Steering, split: str) -> str:
    """Return the call that opens a run, with a place for a file if it needs rows that it lacks."""
    if run.has_rows or not (split or steering.needs_guidance):
        return "agmodel.load(name)"
    file = f"THE FILE OF {split.upper()}" if split else "THE FILE THAT HOLDS THIS INPUT"
    return f"agmodel.load(name).with_files({file!r})"


def _steering_arguments(steering: Steering) -> list[str]:
    arguments = ["oracle=True"] if steering.control == "oracle" else []
    attend: list[object] = [steering.control] if steering.control in ("uniform", "shifted") else []
    if steering.edits:
        attend.append(dict(steering.edits))
    if attend:
        arguments.append(f"attend={attend[0] if len(attend) == 1 else attend!r}")
    if steering.block:
        arguments.append(f"block={list(steering.block)!r}")
    if steering.heads:
        arguments.append(f"heads={list(steering.heads)!r}")
    return arguments
