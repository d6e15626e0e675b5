"""The sections of the Paper page, each drawn from shipped runs and followed by its command."""

from collections.abc import Sequence
from functools import lru_cache

import streamlit as st

from agmodel.analysis.labels import split_label
from agmodel.analysis.tables import final_scores, histories, recorded_lengths, score_table
from agmodel.charts import curves
from agmodel.charts.bars import score_bars
from agmodel.config.settings import SUPERVISIONS
from agmodel.paper import Finding, judge
from agmodel.paper.checks import RULE
from agmodel.paper.measures import ACCURACY
from agmodel.paper.terms import HELD_OUT, TESTS
from agmodel.runs.catalog import Catalog, Group
from agmodel.ui import controls, display
from agmodel.ui.snapshots import recorded_inputs, show_recorded
from agmodel.ui.text import plain

BADGES = {
    "holds": "green",
    "holds in part": "orange",
    "does not hold": "red",
    "not settled": "blue",
    "not measured": "gray",
}
MARKS = {
    True: ":green[:material/check:]",
    False: ":red[:material/close:]",
    None: ":blue[:material/question_mark:]",
}
TOPICS = {
    "5.1": "Lookup tables",
    "5.2": "Symbol rewriting",
    "6.1": "Attention patterns",
    "6.2": "Sparse attention",
    "6.3": "Oracle guidance",
}
WHISKERS = "Means over runs, with whiskers to the worst and the best."
LOOKUP_TESTS = (*HELD_OUT, "new_compositions")
AUTHORS = "lookup-baseline-authors"
REWRITING = [f"rewriting-{name}" for name in ("baseline", "baseline-paper", "guided", "oracle")]

_judged = lru_cache(maxsize=1)(judge)


def claims() -> None:
    table = _judged(Catalog(tuple(g for g in controls.catalog().groups if g.shipped), ()))
    counts = table.verdict.value_counts()
    st.markdown(" ".join(_badge(name, f": {counts[name]}") for name in BADGES if name in counts))
    st.caption(f"The rules are ours, and each verdict is computed from the runs. {RULE}")
    st.caption(
        "The first finding beside a claim gives its verdict, and the others show what a change "
        "does. On lookup it has the paper's networks, which are told how many tokens to write, "
        "and its eight runs on four samples of the data. We train for fewer updates than the "
        "authors did, so a claim that fails here is not refuted."
    )
    for section, rows in table.groupby("section"):
        st.subheader(f"§{section} {TOPICS[str(section)]}", anchor=False)
        for row in rows.to_dict("records"):
            left, right = st.container(border=True).columns([2, 3])
            rule = f":small[:gray[Rule: {row['rule']}]]"
            left.markdown(f"{_badge(row['verdict'])} **{row['claim']}**  \n{rule}")
            judged = _finding(Finding(row["setup"], row["verdict"], row["checks"]))
            right.markdown("\n\n".join([judged, *map(_finding, row["findings"])]))


def grid() -> None:
    history = histories(_groups("grid", "lookup-grid"))
    history = history[history.split == split_label("heldout_tables")]
    history = history.assign(run=history.supervision.map(SUPERVISIONS).str.capitalize())
    st.caption(
        "Every run of a smaller grid of sizes and kinds of attention, with the means in bold."
    )
    figure = curves.learning_curves(history, ACCURACY, singles=True).update_layout(height=380)
    display.show_figure(figure, history, "figure-4")
    _command("grid")


def lookup_losses() -> None:
    history = histories(_lookup("baseline-paper", "baseline", "guided"))
    st.caption("The task loss during training: means, and the range over runs.")
    display.show_figure(curves.learning_curves(history, "task_loss"), history, "figure-5")
    _command("lookup", "lookup-controls")


def lookup_scores() -> None:
    st.caption(WHISKERS)
    baselines = "baseline-authors", "baseline-paper", "baseline", "gumbel"
    _scores(_lookup(*baselines, "guided", "guided-lstm", "oracle"), LOOKUP_TESTS, "figure-6")
    _command("lookup", "lookup-controls", "authors")


def stop_token() -> None:
    st.caption(
        "Past the paper: the same network when it must also learn to stop. It then counts its "
        f"steps, and relies less on what it looks at. {WHISKERS}"
    )
    groups = _lookup("baseline", "baseline-stop-token", "guided", "guided-stop-token")
    _scores(groups, LOOKUP_TESTS, "stop-token")
    _command("lookup", "lookup-controls")


def state_swapping() -> None:
    ablated = (f"guided-swap-without-{part}" for part in ("swapping", "forced-rows", "either"))
    groups = _lookup("guided-swap", *ablated, "baseline-swap")
    table = recorded_lengths(groups)
    st.caption(
        "Our addition, and no part of the paper: state swapping lets the network follow the oracle "
        "at any length. The oracle is on here. Without it, all of these fail on long inputs."
    )
    trained = groups[0].first.record.data.trained_lengths
    figure = curves.length_curves(table[table.oracle], "tables", trained)
    display.show_figure(figure.update_layout(height=400), table, "state-swapping")
    _command("swap", "swap-controls")


def rewriting_scores() -> None:
    st.caption(WHISKERS)
    _scores(_groups("rewriting", *REWRITING), TESTS, "figure-7")
    _command("rewriting")


def rewriting_curves() -> None:
    history = histories(_groups("rewriting", *REWRITING))
    st.caption("Accuracy during training, judged by the grammar: means, and the range over runs.")
    display.show_figure(curves.learning_curves(history, ACCURACY), history, "figure-8")
    _command("rewriting")


def attention_plots() -> None:
    st.caption(
        "Each row is a step: what it wrote, and where it looked. Outlines show where it should "
        "look. Each map is from one seed."
    )
    baselines = AUTHORS, "lookup-baseline-paper", "lookup-baseline"
    ours = "lookup-baseline", "lookup-guided", "lookup-oracle"
    rewriting = "rewriting-baseline-paper", "rewriting-baseline", "rewriting-guided"
    for spec, names, split, title in (
        ("authors", baselines, "heldout_tables", "Lookup, the three baselines"),
        ("lookup", ours, "heldout_tables", "Lookup, a held-out table"),
        ("lookup", ours, "longer", "Lookup, a longer composition"),
        ("rewriting", rewriting, "standard", "Rewriting"),
    ):
        groups = _groups(spec, *names)
        st.subheader(title, anchor=False)
        key = next(key for key in recorded_inputs(groups[0]) if key[0] == split)
        show_recorded(groups, key, None, f"{spec}-{split}")
    _command("lookup", "lookup-controls", "authors", "rewriting")


def ablation() -> None:
    names = (group.name for group in controls.catalog().groups)
    ablated = sorted({name for name in names if name.startswith("lookup-two-part-without-")})
    groups = _groups("two-part", "lookup-two-part", *ablated)
    table = recorded_lengths(groups)
    table = table[~table.oracle]
    st.caption(
        "Past the paper: the two-part model on lookup, with each of its ideas taken away in turn. "
        "Its size and recipe are not the guided model's, and its presets are tuned for each task. "
        "Here size and recipe stay the same, so only the ideas differ."
    )
    trained = groups[0].first.record.data.trained_lengths
    figure = curves.length_curves(table, "tables", trained)
    display.show_figure(figure.update_layout(height=400), table, "ablation")
    _command("two-part")


def guidance_share() -> None:
    groups = _groups("guidance-share", "lookup-guidance-share")
    shares = {run.path.name: run.settings.guidance_share for run in groups[0].runs}
    scores = final_scores(groups)
    scores = scores[scores.split.isin([split_label(split) for split in HELD_OUT])]
    scores = scores.assign(share=scores.folder.map(shares), run="Guided, 128 units")
    st.caption(
        "Past the paper: lookup when only some training rows have guidance. Bands span the seeds."
    )
    figure = curves.setting_curves(scores, "share", "Rows with guidance", ACCURACY)
    display.show_figure(figure.update_layout(height=360), scores, "guidance-share")
    _command("guidance-share")


def _badge(verdict: str, suffix: str = "") -> str:
    return f":{BADGES[verdict]}-badge[{verdict.capitalize()}{suffix}]"


def _finding(finding: Finding) -> str:
    checks = (f"{MARKS[check.passed]} :small[{plain(check)}]" for check in finding.checks)
    return "  \n".join([f":small[**{finding.setup}:** {finding.verdict}]", *checks])


def _lookup(*variants: str) -> list[Group]:
    return _groups("lookup", *(f"lookup-{variant}" for variant in variants))


def _scores(groups: list[Group], splits: Sequence[str], name: str) -> None:
    scores = final_scores(groups)
    scores = scores[scores.split.isin([split_label(split) for split in splits])]
    display.show_figure(score_bars(scores, ACCURACY), scores, name)
    st.dataframe(score_table(scores, ACCURACY), hide_index=True)


def _groups(spec: str, *names: str) -> list[Group]:
    groups = controls.catalog().shipped(*names)
    if not groups:
        st.info("These runs are not here.")
        _command(spec)
        st.stop()
    return groups


def _command(*specs: str) -> None:
    st.caption("To train these runs again, in a clone:")
    lines = (f"agmodel sweep experiments/{spec}.toml --out runs/{spec}" for spec in specs)
    st.code("\n".join(lines), language=None)
