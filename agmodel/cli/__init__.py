"""The commands: parsing and printing only."""

import io
import os
import re
import sys
import warnings
from pathlib import Path

import tyro
from tyro.constructors import PrimitiveConstructorSpec, PrimitiveTypeInfo

from agmodel.cli.comparing import compare, report
from agmodel.cli.data_files import align, check, data
from agmodel.cli.decoding import evaluate, predict
from agmodel.cli.flags import NOT_A_FLAG
from agmodel.cli.serving import serve
from agmodel.cli.training import import_, sweep, train
from agmodel.data.file_names import expanded
from agmodel.errors import InputError


def dashboard(port: int = 8501, read_only: bool = False, address: str = "127.0.0.1") -> None:
    """Open the dashboard.

    Args:
        port: The port to serve on.
        read_only: Remove upload, training and deletion, for a shared screen.
        address: The address to listen on. To serve a room, give this machine's own.
    """
    serve(port, read_only, address)


COMMANDS = dashboard, train, import_, evaluate, predict, compare, report, align, check, data, sweep


REGISTRY = tyro.constructors.ConstructorRegistry()


@REGISTRY.primitive_rule
def _paths(kind: PrimitiveTypeInfo) -> PrimitiveConstructorSpec[Path] | None:
    """A shell leaves ~ as it is in quotes, and in --out=~/file."""
    if kind.type is not Path:
        return None
    return PrimitiveConstructorSpec(
        nargs=1,
        metavar="PATH",
        instance_from_str=lambda words: expanded(words[0].removeprefix(NOT_A_FLAG)),
        is_instance=lambda value: isinstance(value, Path),
        str_from_instance=lambda path: [str(path)],
    )


def _with_text_marked(arguments: list[str]) -> list[str]:
    """An input such as "-ing a" would be taken for a flag."""
    if arguments[:1] != ["predict"]:
        return arguments
    dashed = re.compile(r"-(?!h$|-|\d+$)|--[^=]*\s")
    return [NOT_A_FLAG + word if dashed.match(word) else word for word in arguments]


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may not have every token's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"agmodel: warning: {message}\n"
    try:
        tyro.extras.subcommand_cli_from_dict(
            {command.__name__.rstrip("_"): command for command in COMMANDS},
            prog="agmodel",
            description="Attentive guidance for sequence-to-sequence models.",
            args=_with_text_marked(sys.argv[1:] if arguments is None else arguments),
            config=(tyro.conf.DisallowNone,),
            registry=REGISTRY,
        )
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
