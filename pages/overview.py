"""What is attentive guidance, and does it work?"""

import streamlit as st

from agmodel import places
from agmodel.analysis.inputs import brief
from agmodel.analysis.labels import MEASURES, group_label
from agmodel.analysis.overview import Chapter, tell, usual_measure
from agmodel.analysis.tables import final_scores
from agmodel.charts.bars import score_bars
from agmodel.charts.markup import Html, caption, joined, table, tag
from agmodel.ui import choices, controls, display, stage

NEXT = {
    "attention": ("Try your own input", ":material/grid_on:"),
    "longer_compositions": ("See where it breaks", ":material/trending_down:"),
    "paper": ("Check the paper's claims", ":material/fact_check:"),
    "train": ("Train on your data", ":material/upload:"),
}

groups = [group for group in controls.header("Attentive guidance") if group.first.record.finished]
if not groups:
    st.info("No run on this task has finished yet. Learning curves shows how far they are.")
    st.stop()
groups = controls.story_groups(groups, label_free=True)
controls.require(groups)
run, must_be_told = groups[0].first, usual_measure(groups) == "length_given_accuracy"
told = must_be_told or choices.LENGTH_GIVEN.is_on()
measure = "length_given_accuracy" if told else "sequence_accuracy"
story, task = tell(tuple(groups), measure), run.task


def card(chapter: Chapter, color: str) -> stage.Panel:
    verdicts = (
        tag("div", tag("b", chapter.verdict(test)), f": {accuracy:.0%} right")
        for test, accuracy in chapter.accuracies.items()
    )
    head = [tag("div", chapter.idea), *verdicts]
    if chapter.trace:
        wrote = tag("b", brief(run, chapter.trace.output, most=40))
        spelled = run.record.data.tokenizer.target_tokens == "characters"
        head.append(tag("p", stage.outcome_badges(chapter.trace), wrote if spelled else Html()))
    label, captions = group_label(chapter.group), [str(story.example.input)]
    return stage.Panel(label, color, joined(head), chapter.heatmap, captions)


looks = controls.looks(groups)
cards = [card(chapter, look.color) for chapter, look in zip(story.chapters, looks, strict=True)]
answers = [chapter.trace.answer for chapter in story.chapters if chapter.trace]
answer = tag("b", brief(run, answers[-1] or []))
which = "Right" if all(each == answers[0] for each in answers) else "One right"
own_recipes = any(group.shipped and group.first.settings.kind.needs_guidance for group in groups)
notes = [
    stage.legend([chapter.heatmap for chapter in story.chapters]),
    story.about_example,
    f"Scores are {MEASURES[measure].lower()}.",
    "Recipes are tuned for each task." * (own_recipes and bool(task.generated)),
    task.origin,
]
stage.show(
    "overview",
    cards,
    caption(" ".join(filter(None, notes))),
    above=[
        tag(
            "p",
            "An extra loss tells a model ",
            tag("b", "where to look"),
            ", so that it composes and does not memorise. ",
            f"The task: {task.summary[0].lower()}{task.summary[1:]}",
        ),
        tag("p", story.finding, kind="finding"),
        tag(
            "p",
            "Input: ",
            tag("b", story.example.input),
            Html("&emsp;"),
            f"{which} answer: ",
            answer,
        ),
    ],
    cards=True,
)

if rules := task.rules():
    with (tables := choices.RULES.expander("What each table does")):
        if tables.open:
            inputs = dict.fromkeys(key for column in rules.values() for key in column)
            rows = ([key, *(column.get(key, "–") for column in rules.values())] for key in inputs)
            about = caption(
                "Every data sample draws its own tables. These are the ones used above."
            )
            stage.show_html("rules", about, table(["Input", *rules], rows))

with st.container(horizontal=True, vertical_alignment="center"):
    st.subheader("Accuracy by split", anchor=False)
    st.toggle(
        "Tell the model how many tokens to write",
        help="The paper's lookup models never had to stop by themselves.",
        disabled=must_be_told,
        **choices.LENGTH_GIVEN.bound(told, unset=False, takes_value=True),
    )
scores = final_scores(groups)
display.show_figure(score_bars(scores, measure), scores, "accuracy-by-split")

with st.container(horizontal=True):
    for name, (label, icon) in NEXT.items():
        if name != "train" or not places.read_only():
            st.page_link(places.page(name), label=label, icon=icon)
