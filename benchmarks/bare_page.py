"""What the dashboard is timed against: one control and one chart, chosen by the URL."""

import random

import streamlit as st

st.title("Bare")
match st.query_params.get("control"):
    case "change_task":
        rng = random.Random(st.selectbox("Task", ["One", "Another"]))
    case "flip_oracle":
        rng = random.Random(st.toggle("Oracle"))
    case _:
        rng = random.Random(st.text_input("Input"))

if st.query_params.get("library") == "plotly":
    import plotly.graph_objects as go

    st.plotly_chart(go.Figure(go.Scatter(y=[rng.random() for _ in range(10)])))
else:
    import altair as alt
    import pandas as pd

    cells = pd.DataFrame({"x": x, "y": y, "z": rng.random()} for x in range(4) for y in range(4))
    st.altair_chart(alt.Chart(cells).mark_rect().encode(x="x:O", y="y:O", color="z:Q"))
