"""What programs and links rely on, and the file that pins it.

python -m tests.public_interface          lists what is gone, and what is not pinned yet
python -m tests.public_interface --pin    adds the new names, and never takes one away
"""

import contextlib
import dataclasses
import inspect
import io
import re
import sys
from pathlib import Path
from typing import Literal, get_args, get_origin

import agmodel
import dashboard
from agmodel import cli
from agmodel.config import presets
from agmodel.config.settings import MODELS, all_settings
from agmodel.tasks import TASKS
from agmodel.ui import choices

ROOT = Path(__file__).parent.parent
PINNED = Path(__file__).with_suffix(".txt")


def flags_of(command):
    """Return the flags that a command's full help lists."""
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.suppress(SystemExit):
        cli.main([command, "--help-all"])
    return re.findall(r"(?m)^\W (--[\w-]+)", printed.getvalue())


def commands():
    return [command.__name__.rstrip("_") for command in cli.COMMANDS]


def arguments_of(function):
    """Return the names of its arguments, each after its position if it can be given by that."""
    parameters = dict(inspect.signature(function).parameters)
    parameters.pop("self", None)
    names = []
    for position, (name, parameter) in enumerate(parameters.items(), 1):
        is_positional = parameter.kind in (
            parameter.POSITIONAL_OR_KEYWORD,
            parameter.VAR_POSITIONAL,
        )
        names.append(f"{position}.{name}" if is_positional else name)
    return names


def values_of(annotation):
    """Return the fixed values that a setting of this type takes."""
    if get_origin(annotation) is Literal:
        return list(map(str, get_args(annotation)))
    return [value for member in get_args(annotation) for value in values_of(member)]


def python_names():
    interface = {"agmodel": list(agmodel.__all__)}
    for name in agmodel.__all__:
        member = getattr(agmodel, name)
        if inspect.isfunction(member) or member is agmodel.Trace:
            interface[f"agmodel.{name}()"] = arguments_of(member)
    for owner in (agmodel.Run, agmodel.Trace):
        names = dir(owner) + [field.name for field in dataclasses.fields(owner)]
        interface[owner.__name__] = sorted({name for name in names if not name.startswith("_")})
        for name, method in inspect.getmembers(owner, inspect.isfunction):
            if not name.startswith("_"):
                interface[f"{owner.__name__}.{name}()"] = arguments_of(method)
    return interface


def current():
    """Return every name that exists, by its kind."""
    interface = python_names() | {"commands": commands()}
    for command in commands():
        interface[f"agmodel {command}"] = flags_of(command)
    for name, field in all_settings().items():
        if values := values_of(field.annotation):
            interface[f"values of {name}"] = values
    in_urls = [value.name for value in vars(choices).values() if isinstance(value, choices.Choice)]
    return interface | {
        "presets": list(presets()),
        "tasks": list(TASKS),
        "models": list(MODELS),
        "pages": list(dashboard.PAGES),
        "URL names": in_urls,
    }


def public(interface):
    """Leave out those members of Run and Trace that the manual does not show."""
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    manual = "".join(page.read_text("utf-8") for page in pages if page.stem != "contributing")
    shown = set(re.findall(r"(?<=[\w)]\.)\w+", manual))
    kept = {}
    for kind, names in interface.items():
        owner, _, method = kind.removesuffix("()").partition(".")
        if owner not in ("Run", "Trace") or method in shown:
            kept[kind] = names
        elif not method:
            kept[kind] = [name for name in names if name in shown]
    return kept


def read_pinned():
    lines = (line.split(": ") for line in PINNED.read_text("utf-8").splitlines())
    return {kind: names.split() for kind, names in lines}


def lacking(wanted, found):
    """Return each kind and name that is in `wanted` and not in `found`."""
    return [
        (kind, name)
        for kind, names in wanted.items()
        for name in names
        if name not in found.get(kind, [])
    ]


def main():
    pinned = read_pinned()
    interface = current()
    for kind, name in lacking(pinned, interface):
        print(f"Gone: {name}, of {kind}")
    for kind, name in lacking(public(interface), pinned):
        print(f"Not pinned: {name}, of {kind}")
        pinned.setdefault(kind, []).append(name)
    if "--pin" in sys.argv:
        lines = [f"{kind}: {' '.join(names)}\n" for kind, names in pinned.items()]
        PINNED.write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main()
