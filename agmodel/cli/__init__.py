"""The commands."""

import argparse
import io
import os
import re
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import tyro
from tyro.constructors import PrimitiveConstructorSpec, PrimitiveTypeInfo

from agmodel import plugins
from agmodel.cli.comparing import compare, report
from agmodel.cli.data_files import align, check, data
from agmodel.cli.decoding import evaluate, predict
from agmodel.cli.diagnosing import diagnose
from agmodel.cli.flags import NOT_A_FLAG
from agmodel.cli.help import short_help
from agmodel.cli.serving import dashboard
from agmodel.cli.training import import_, sweep, train
from agmodel.errors import InputError
from agmodel.paths import expanded

COMMANDS = (
    dashboard,
    train,
    import_,
    evaluate,
    diagnose,
    predict,
    compare,
    report,
    align,
    check,
    data,
    sweep,
)
DESCRIPTION = """Attentive guidance for sequence-to-sequence models.

Before the command, --plugin MODULE|FILE.py adds the tasks and models that it defines."""
SHORT_HELP: dict[str, tuple[Callable[..., None], str]] = {
    "train": (train, "PRESET|CONFIG.toml [FLAGS]"),
    "compare": (compare, "[FLAGS]"),
}
REGISTRY = tyro.constructors.ConstructorRegistry()


@REGISTRY.primitive_rule
def _paths(kind: PrimitiveTypeInfo) -> PrimitiveConstructorSpec[Path] | None:
    """Read a path with its ~ expanded, which a shell leaves in quotes and in --out=~/file."""
    if kind.type is not Path:
        return None
    return PrimitiveConstructorSpec(
        nargs=1,
        metavar="PATH",
        instance_from_str=lambda words: expanded(words[0].removeprefix(NOT_A_FLAG)),
        is_instance=lambda value: isinstance(value, Path),
        str_from_instance=lambda path: [str(path)],
    )


def _split_at_dashes(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Return the arguments that may be flags, and the rest, from the first -- on."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return arguments[:end], arguments[end:]


def _load_plugins(arguments: list[str]) -> list[str]:
    """Load the plugins and return the other arguments. This comes first, as plugins add flags."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--plugin", action="append", default=plugins.in_environment())
    flags, literal = _split_at_dashes(arguments)
    try:
        found, others = parser.parse_known_args(flags)
    except argparse.ArgumentError:
        raise InputError("--plugin needs a module or a .py file.") from None
    plugins.load(found.plugin)
    return others + literal


def _with_text_marked(arguments: list[str]) -> list[str]:
    """Mark an input to predict such as "-ing a", which would be taken for a flag."""
    if arguments[:1] != ["predict"]:
        return arguments
    dashed_text = re.compile(r"-(?!h$|-|\d+$)|--[^=]*\s")
    return [NOT_A_FLAG + word if dashed_text.match(word) else word for word in arguments]


def _run(arguments: list[str]) -> None:
    """Run the command that the arguments name, or print its help."""
    flags, literal = _split_at_dashes(arguments)
    if {"-h", "--help"} & set(flags) and flags[0] in SHORT_HELP:
        print(short_help(*SHORT_HELP[flags[0]]), flush=True)
        sys.exit(0)
    flags = ["--help" if word == "--help-all" else word for word in flags]
    tyro.extras.subcommand_cli_from_dict(
        {command.__name__.rstrip("_"): command for command in COMMANDS},
        prog="agmodel",
        description=DESCRIPTION,
        args=_with_text_marked(flags + literal),
        config=(tyro.conf.DisallowNone,),
        registry=REGISTRY,
    )


def main(arguments: list[str] | None = None) -> None:
    """Run a command line. A user's mistake ends it with one message, and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may not have every token's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"agmodel: warning: {message}\n"
    try:
        _run(_load_plugins(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`. Python flushes once more when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (InputError, OSError) as error:
        sys.exit(f"agmodel: {error}")
    except KeyboardInterrupt:
        print(
            "Stopped. Training goes on with --resume, a sweep when started again.", file=sys.stderr
        )
        sys.exit(130)
