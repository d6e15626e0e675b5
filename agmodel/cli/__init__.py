"""The commands: parsing and printing only."""

import io
import re
import sys
import warnings

import tyro

from agmodel.cli.comparing import compare, report
from agmodel.cli.data_files import align, check, data
from agmodel.cli.decoding import evaluate, predict
from agmodel.cli.training import import_, sweep, train
from agmodel.errors import InputError
from agmodel.serving import serve


def dashboard(port: int = 8501, read_only: bool = False, address: str = "127.0.0.1") -> None:
    """Open the dashboard.

    Args:
        port: The port to serve on.
        read_only: Remove upload, training and deletion, for a shared screen.
        address: The address to listen on. To serve a room, give this machine's own.
    """
    serve(port, read_only, address)


COMMANDS = dashboard, train, import_, evaluate, predict, compare, report, align, check, data, sweep


def _with_text_as_text(arguments: list[str]) -> list[str]:
    """An input such as "-ing a" would be taken for a flag. A space before it changes no token."""
    if arguments[:1] != ["predict"]:
        return arguments
    return [f" {word}" if re.match(r"-(?!h$|-)|--[^=]*\s", word) else word for word in arguments]


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may not have every token's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"agmodel: warning: {message}\n"
    try:
        tyro.extras.subcommand_cli_from_dict(
            {command.__name__.rstrip("_"): command for command in COMMANDS},
            prog="agmodel",
            description="Attentive guidance for sequence-to-sequence models.",
            args=_with_text_as_text(sys.argv[1:] if arguments is None else arguments),
            config=(tyro.conf.DisallowNone,),
        )
    except (InputError, OSError) as error:
        sys.exit(f"agmodel: {error}")
    except KeyboardInterrupt:
        print(
            "Stopped. Training goes on with --resume, a sweep when started again.", file=sys.stderr
        )
        sys.exit(130)
