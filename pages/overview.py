"""What is attentive guidance, and does it work?"""

import streamlit as st

from agmodel import places
from agmodel.analysis.labels import MEASURES
from agmodel.analysis.overview import tell
from agmodel.analysis.tables import final_scores
from agmodel.charts.bars import score_bars
from agmodel.charts.heatmap import close_up
from agmodel.ui import controls, display
from agmodel.ui.text import plain

groups = [group for group in controls.header("Attentive guidance") if group.first.record.finished]
if not groups:
    st.info("No run on this task has finished yet. Learning curves shows how far they are.")
    st.stop()
groups = controls.story_groups(groups)
story, task = tell(tuple(groups)), groups[0].first.task

st.markdown(
    "An extra loss tells a model **where to look**, so that it composes and does not memorise. "
    f"The task: {plain(task.summary[0].lower() + task.summary[1:])}"
)
cards, colors = display.side_by_side(len(groups), border=True), controls.colors_of(groups)
for index, chapter in enumerate(story.chapters):
    with cards[index]:
        trace = chapter.trace
        verdicts = (
            f"**{plain(chapter.verdict(test))}**: {accuracy:.0%}"
            for test, accuracy in chapter.accuracies.items()
        )
        controls.run_heading(chapter.group, colors[index], "  \n".join([chapter.idea, *verdicts]))
        if trace:
            st.markdown(display.outcome_badges(trace))
            window = close_up(trace, trace.first_error or 0, span=9)
            display.show_heatmap(
                trace, f"overview-{index}", colors[index], window=window, row_height=26
            )
display.note(
    f"{display.LEGEND} The input is from {story.split.lower()}, picked to show the "
    "difference; of a long one, a part is shown. "
    f"Scores are {MEASURES[story.measure].lower()}, as means over all seeds."
)

if task.rules():
    tables = st.expander("What each table does", key="tables", on_change="rerun")
    if tables.open:  # a browser would otherwise load its table code before the first heatmap
        with tables:
            st.caption("Every data sample draws its own tables. These are the ones used above.")
            display.show_rules(task.rules())

st.subheader("Accuracy by split", anchor=False)
scores = final_scores(groups)
told = st.toggle(
    "Tell the model how many tokens to write",
    value=story.measure == "length_given_accuracy",
    help="The paper's lookup models never had to stop by themselves.",
)
measure = "length_given_accuracy" if told else "sequence_accuracy"
display.show_figure(score_bars(scores, measure), scores, "accuracy-by-split")

st.subheader("Where to go next", anchor=False)
with st.container(horizontal=True):
    st.page_link(places.page("attention"), label="Try your own input", icon=":material/grid_on:")
    st.page_link(
        places.page("longer_compositions"),
        label="See where it breaks",
        icon=":material/trending_down:",
    )
    st.page_link(
        places.page("paper"), label="Check the paper's claims", icon=":material/fact_check:"
    )
    if not places.read_only():
        st.page_link(places.page("train"), label="Train on your data", icon=":material/upload:")
