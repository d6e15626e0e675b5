import tomllib

import pytest
import streamlit as st
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime.forward_msg_queue import ForwardMsgQueue
from streamlit.testing.v1 import AppTest

from tests.conftest import ROOT

SCRIPT = """
import streamlit as st
from agmodel.ui import uploader

if not st.checkbox("Elsewhere"):
    uploader.show("Files", "mine", several=True)
st.session_state["held"] = uploader.held("mine")
"""


@pytest.fixture
def app():
    return AppTest.from_string(SCRIPT, default_timeout=60)


def upload(app, *files):
    app.file_uploader[0].set_value([(name, content, "text/plain") for name, content in files])
    return app.run().session_state["held"]


def test_an_upload_arrives_though_its_callback_was_cut_short(app, monkeypatch):
    real = st.file_uploader
    monkeypatch.setattr(st, "file_uploader", lambda *a, on_change, **k: real(*a, **k))
    assert upload(app.run(), ("a.txt", b"1")) == [("a.txt", b"1")]
    assert upload(app, ("b.txt", b"2")) == [("b.txt", b"2")]


def test_a_browser_is_told_where_to_send_a_file_though_a_run_starts_meanwhile(app):
    app.run()
    reply = ForwardMsg(file_urls_response={"response_id": "1"})
    unsent = ForwardMsgQueue()
    unsent.enqueue(reply)
    unsent.clear(retain_lifecycle_msgs=True)  # as the start of a run does
    assert unsent.flush() == [reply]


def test_a_visitors_runs_take_turns():
    """Otherwise the run for one upload can overwrite the state of the run for the next."""
    config = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text(encoding="utf-8"))
    assert config["runner"]["fastReruns"] is False


def test_files_outlast_their_uploader_and_a_later_one_of_the_same_name_replaces_them(app):
    upload(app.run(), ("a.txt", b"old"), ("b.txt", b"2"))
    app.checkbox[0].check().run()
    app.checkbox[0].uncheck().run()
    assert upload(app, ("a.txt", b"new")) == [("a.txt", b"new"), ("b.txt", b"2")]
    assert app.button[0].click().run().session_state["held"] == [("a.txt", b"new")]
