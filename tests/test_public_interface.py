"""No public name goes away, and every new one is pinned."""

import subprocess
import sys

from tests.conftest import ROOT
from tests.public_interface import read_pinned


def test_the_public_interface_is_as_pinned():
    # In a process of its own, which has none of the tasks and models that other tests add.
    command = [sys.executable, "-m", "tests.public_interface"]
    differences = subprocess.check_output(command, cwd=ROOT, text=True)
    assert not differences, "Pin new names with: python -m tests.public_interface --pin"


def test_every_command_that_trains_or_decodes_takes_a_device():
    pinned = read_pinned()
    lacking = [name for name in pinned["commands"] if "--device" not in pinned[f"agmodel {name}"]]
    assert set(lacking) == {"dashboard", "import", "align", "check", "data"}
