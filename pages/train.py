"""Does it help on my task?"""

import streamlit as st

from agmodel.runs.manage import check_writable
from agmodel.ui.train import form, import_form, job_list, live_pair, own_runs

check_writable()
with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Train", anchor=False, width="content")
    live_pair.offer()
    import_form.show()
jobs = st.container()
st.subheader("Does guidance help on your data?", anchor=False)
form.show()
with jobs:
    job_list.show()
own_runs.show()
