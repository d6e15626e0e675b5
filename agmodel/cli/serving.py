"""Starting the dashboard's server, so that it answers under the names that visitors will type."""

import os
import socket
import subprocess
import sys
from ipaddress import ip_address

import psutil

from agmodel import paths, plugins
from agmodel.errors import InputError

MORE_HOSTS = "STREAMLIT_SERVER_ALLOWED_HOSTS"  # Streamlit's own, which flags would overrule


def dashboard(port: int = 8501, read_only: bool = False, address: str = "127.0.0.1") -> None:
    """Open the dashboard.

    Args:
        port: The port to serve on.
        read_only: Remove upload, training and deletion, for a shared screen.
        address: The address to listen on. To serve a room, give this machine's own.
    """
    command = server_command(port, address)
    os.environ[plugins.VARIABLE] = os.pathsep.join(plugins.LOADED)
    if read_only:
        os.environ["AGMODEL_READ_ONLY"] = "1"
    if ip_address(_resolve(address)).is_unspecified:
        for number in _network_addresses():
            print(f"For visitors: http://{number}:{port}", flush=True)
    if os.name == "posix":  # the server takes this process's place, so that signals reach it
        os.execv(sys.executable, command)
    sys.exit(subprocess.call(command))


def server_command(port: int, address: str) -> list[str]:
    """Return the command that starts Streamlit on this address."""
    if not address:  # to a socket this means every network
        raise _refusal("The address is empty.")
    number = _resolve(address)
    # With an address to show, Streamlit does not ask the internet for one.
    shown_address = "localhost" if ip_address(number).is_unspecified else address
    command = [sys.executable, "-m", "streamlit", "run", str(paths.APP / "dashboard.py")]
    command += [f"--server.port={port}", f"--server.address={number}"]
    command += [f"--browser.serverAddress={shown_address}"]
    command += [f"--server.allowedHosts={host}" for host in _allowed_hosts(address, number)]
    return command


def _allowed_hosts(address: str, number: str) -> list[str]:
    """Return the server's own names and those given, so that no other site can pose as it."""
    listening = ip_address(number)
    hosts = [address, number, "localhost"]
    if listening.is_loopback:
        if address != number and not address.lower().endswith("localhost"):
            raise _refusal(f"Here {address} means {number}, which no other machine can reach.")
    elif listening.is_unspecified or number in _own_addresses():
        name = socket.gethostname()
        short_name = name.partition(".")[0]
        hosts += [name, f"{short_name}.local"]
        if listening.is_unspecified:
            hosts += _own_addresses()
    else:
        raise _refusal(f"{address} is not an address of this machine.")
    hosts += os.environ.get(MORE_HOSTS, "").split()
    return list(dict.fromkeys(hosts))


def _resolve(address: str) -> str:
    """Return the IP address that an address or a host name stands for."""
    try:
        return str(ip_address(address))
    except ValueError:
        try:
            return socket.gethostbyname(address)
        except (OSError, UnicodeError):
            raise _refusal(f"'{address}' is not an address or a known host name.") from None


def _own_addresses() -> list[str]:
    entries = (entry for card in psutil.net_if_addrs().values() for entry in card)
    return [entry.address for entry in entries if entry.family in (socket.AF_INET, socket.AF_INET6)]


def _network_addresses() -> list[str]:
    """Return this machine's IPv4 addresses that other machines may reach."""
    numbers = map(ip_address, _own_addresses())
    return [str(number) for number in numbers if number.version == 4 and not number.is_loopback]


def _refusal(reason: str) -> InputError:
    """Return the error for an address that cannot serve, with those that can."""
    choices = " or ".join(f"--address {number}" for number in [*_network_addresses(), "0.0.0.0"])
    return InputError(f"{reason} To serve a room, type {choices}.")
