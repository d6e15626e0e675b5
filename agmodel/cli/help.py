"""A --help that fits a screen, for the commands that take every setting as a flag.

It shows a command's own arguments and the common settings. --help-all is tyro's list of all flags,
so a new setting appears there by itself. To show it here too, name it in GROUPS.
"""

import inspect
import re
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from agmodel.config.settings import all_settings
from agmodel.messages import Setting, as_flags

WIDTH = 80
FLAG_WIDTH = 26
GROUPS = {
    "Data": ["data", "train_file", "validation_file", "test_file"],
    "Reading files": [
        "tokens",
        "lowercase",
        "source_column",
        "target_column",
        "features_column",
        "input_format",
        "skip_bad_rows",
    ],
    "Training": ["guidance", "guidance_weight", "seed", "steps", "epochs", "learning_rate"],
}
LAST_GROUP = "Running"  # of the command's own arguments that no group names
VALUE_NAMES = {Path: "PATH", int: "N", float: "X", str: "NAME"}
DESCRIBED_ARGUMENT = re.compile(r"^    (\w+): (.*(?:\n {8}.*)*)", re.MULTILINE)  # under "Args:"


def short_help(command: Callable[..., None], usage: str) -> str:
    """Return the help of a command. `usage` is what follows its name in the first line."""
    summary, _, arguments = (inspect.getdoc(command) or "").partition("Args:")
    entries = _own_entries(command, dict(DESCRIBED_ARGUMENT.findall(arguments)))
    grouped = {name for names in GROUPS.values() for name in names}
    ungrouped = [name for name in entries if name not in grouped]
    for name, field in all_settings().items():
        entries[name] = _entry(name, field.annotation, _first_sentence(field.description or ""))

    sections = [f"usage: agmodel {command.__name__} {usage}", textwrap.fill(summary, WIDTH)]
    for title, names in (GROUPS | {LAST_GROUP: ungrouped}).items():
        lines = [entries.pop(name) for name in names if name in entries]
        sections.append("\n".join([f"{title}:", *lines]))
    sections.append(f"--help-all describes these in full, and {len(entries)} more settings.")
    return "\n\n".join(sections)


def _own_entries(command: Callable[..., None], descriptions: dict[str, str]) -> dict[str, str]:
    """Return an entry for each of the command's own flags, by its name."""
    entries = {}
    for name, parameter in inspect.signature(command).parameters.items():
        default = parameter.default
        if default is parameter.empty:  # a positional argument, or the settings
            continue
        text = _first_sentence(descriptions.get(name, ""))
        if default:
            typed = " ".join(default) if isinstance(default, tuple) else default
            text += f" (default: {typed})"
        entries[name] = _entry(name, parameter.annotation, text)
    return entries


def _entry(name: str, annotation: Any, text: str) -> str:
    """Return a flag, with its text in a column beside it."""
    flag = f"  {as_flags([Setting(name)])} {_value_name(annotation)}".rstrip()
    lines = textwrap.wrap(text, WIDTH - FLAG_WIDTH, break_on_hyphens=False)
    column = textwrap.indent("\n".join(lines), " " * FLAG_WIDTH)
    if len(flag) + 2 > FLAG_WIDTH:
        return f"{flag}\n{column}"
    return flag + column[len(flag) :]


def _first_sentence(text: str) -> str:
    one_line = " ".join(text.split())
    return one_line.partition(". ")[0].removesuffix(".")


def _value_name(annotation: Any) -> str:
    """Return what stands for a flag's value, such as PATH. A switch has none."""
    members = get_args(annotation)
    if get_origin(annotation) is Literal:
        return "|".join(map(str, members))
    if get_origin(annotation) is tuple:
        return f"{_value_name(members[0])} ..."
    if members:
        names = [_value_name(member) for member in members]
        return "|".join(filter(None, names))
    return VALUE_NAMES.get(annotation, "")
