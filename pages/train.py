"""Does it help on my task?"""

import streamlit as st

from agmodel.runs.manage import check_writable
from agmodel.ui import own_runs, train_form, train_jobs

check_writable()
st.title("Train", anchor=False)
st.caption(
    "Train a baseline and a guided model on the same data, and watch whether guidance helps."
)
jobs = st.container()
train_form.show()
with jobs:
    train_jobs.show()
own_runs.show()
