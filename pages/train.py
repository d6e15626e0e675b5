"""Does it help on my task?"""

import streamlit as st

from agmodel.runs.manage import check_writable
from agmodel.ui import own_runs, train_form, train_import, train_jobs

check_writable()
st.title("Train", anchor=False)
st.caption("Train models with and without guidance on the same data, and see whether it helps.")
jobs = st.container()
train_form.show()
train_import.show()
with jobs:
    train_jobs.show()
own_runs.show()
