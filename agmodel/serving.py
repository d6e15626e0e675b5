"""Starting the dashboard's server."""

import os
import subprocess
import sys

from agmodel import places


def serve(port: int, read_only: bool, address: str) -> None:
    command = [sys.executable, "-m", "streamlit", "run", str(places.APP / "dashboard.py")]
    command += [f"--server.port={port}", f"--server.address={address}"]
    command += [f"--server.allowedHosts={host}" for host in (address, "localhost")]
    if read_only:
        os.environ["AGMODEL_READ_ONLY"] = "1"
    if os.name == "posix":  # the server takes this process's place, so that signals reach it
        os.execv(sys.executable, command)
    sys.exit(subprocess.call(command))
