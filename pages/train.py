"""Does it help on my task?"""

import streamlit as st

from agmodel.runs.manage import check_writable
from agmodel.ui import own_runs, train_form, train_import, train_jobs

check_writable()
with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Train", anchor=False)
    train_import.show()
st.caption("Train models with and without guidance on the same data, and see whether it helps.")
jobs = st.container()
train_form.show()
with jobs:
    train_jobs.show()
own_runs.show()
