"""No server here listens beyond 127.0.0.1: other addresses are checked by name and by header."""

import http.client
import re
import socket
import sys
from types import SimpleNamespace

import psutil
import pytest

from agmodel.cli.serving import server_command
from agmodel.errors import InputError
from benchmarks import browser as real
from tests.conftest import ROOT

NAMES = {"desk.example": "192.0.2.10", "desk": "127.0.1.1", "localhost": "127.0.0.1"}


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    def look_up(name):
        if name not in NAMES:
            raise socket.gaierror
        return NAMES[name]

    card = [SimpleNamespace(family=socket.AF_INET, address=a) for a in ("127.0.0.1", "192.0.2.10")]
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: {"card": card})
    monkeypatch.setattr(socket, "gethostname", lambda: "desk")
    monkeypatch.setattr(socket, "gethostbyname", look_up)


def values(command, option):
    return {word.partition("=")[2] for word in command if word.startswith(f"--server.{option}=")}


@pytest.mark.parametrize(
    ("address", "listens", "hosts"),
    [
        ("127.0.0.1", "127.0.0.1", "127.0.0.1"),
        ("localhost", "127.0.0.1", "127.0.0.1"),
        ("192.0.2.10", "192.0.2.10", "192.0.2.10 desk desk.local"),
        ("desk.example", "192.0.2.10", "desk.example 192.0.2.10 desk desk.local"),
        ("0.0.0.0", "0.0.0.0", "0.0.0.0 127.0.0.1 192.0.2.10 desk desk.local"),
    ],
)
def test_the_names_that_an_address_answers_to(address, listens, hosts):
    command = server_command(8501, address)
    assert values(command, "address") == {listens}
    assert values(command, "allowedHosts") == {"localhost", *hosts.split()}


@pytest.mark.parametrize("address", ["desk", "192.0.2.99", "nowhere", "192.0.2.10:8501", ""])
def test_an_address_that_visitors_cannot_reach_is_refused_with_one_that_they_can(address):
    with pytest.raises(InputError, match=r"type --address 192\.0\.2\.10 or"):
        server_command(8501, address)


def status(port, host):
    """Of the request with which a page at `host` connects."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=real.PATIENCE)
    headers = {
        "Host": host,
        "Origin": f"http://{host}",
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
        "Sec-WebSocket-Protocol": "streamlit",
    }
    connection.request("GET", "/_stcore/stream", headers=headers)
    return connection.getresponse().status


def test_the_server_lets_in_the_names_of_its_machine_and_no_other(runs_folder):
    port = real.free_port()
    wide = server_command(port, "0.0.0.0")
    command = [word for word in wide if not word.startswith("--server.address=")]
    with real.started([*command, "--server.address=127.0.0.1"], port, ROOT):
        own = "192.0.2.10", "desk", "localhost"
        assert [status(port, f"{host}:{port}") for host in own] == [101] * 3
        assert status(port, f"elsewhere.example:{port}") == 403


@pytest.mark.parametrize(
    "start", ["agmodel dashboard --port", "streamlit run dashboard.py --server.port"]
)
def test_behind_a_proxy_it_answers_to_the_name_that_the_manual_sets(start, runs_folder):
    manual = (ROOT / "docs" / "demo.md").read_text(encoding="utf-8")
    variable, name = re.search(r"export (STREAMLIT\w+)=(\S+)", manual).groups()
    port = real.free_port()
    command = [sys.executable, "-m", *start.split(), str(port)]
    with real.started(command, port, ROOT, **{variable: name}):
        assert [status(port, host) for host in (name, "elsewhere.example")] == [101, 403]
