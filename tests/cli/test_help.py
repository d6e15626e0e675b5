"""The help of train and compare fits a screen, and --help-all has every flag."""

import inspect
import re

import pytest

from agmodel import cli
from agmodel.cli.help import GROUPS
from agmodel.config.settings import all_settings


def help_of(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        cli.main(list(arguments))
    assert ended.value.code == 0
    return capsys.readouterr().out


def flags_in(text):
    return {flag.replace("-", "_") for flag in re.findall(r"(?m)^\W --([\w-]+)", text)}


@pytest.mark.parametrize("command", ["train", "compare"])
def test_help_fits_a_screen_and_help_all_has_the_rest(command, capsys):
    own = set(inspect.signature(getattr(cli, command)).parameters) - {"preset", "settings"}
    short = help_of(capsys, command, "--help")
    assert len(short.splitlines()) <= 70 and max(map(len, short.splitlines())) <= 80
    assert own | {"tokens", "guidance", "steps"} <= flags_in(short)
    assert "--help-all" in short and all(f"\n{title}:\n" in short for title in GROUPS)
    assert help_of(capsys, command, "--seed", "2", "-h") == short
    everything = flags_in(help_of(capsys, command, "--help-all"))
    assert everything == own | set(all_settings())
