"""Does it help on my task?"""

import streamlit as st

from agmodel.runs.manage import check_writable
from agmodel.ui.train import form, import_form, job_list, own_runs

check_writable()
with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Train", anchor=False)
    import_form.show()
st.caption("Train models with and without guidance on the same data, and see whether it helps.")
jobs = st.container()
form.show()
with jobs:
    job_list.show()
own_runs.show()
