"""The docs' tables on public data, which set our runs beside other people's figures."""

import pandas as pd

from agmodel.analysis.labels import split_label
from agmodel.runs.catalog import read_catalog
from benchmarks import scores

MODELS = {"bilstm": "BiLSTM", "bilstm-guided": "BiLSTM, guided", "transducer": "Transducer"}
TRAINING_ROWS = {"low": "100", "medium": "1,000", "high": "10,000"}
REQUEST_DATA = {"calendar": "Okapi calendar", "atis": "ATIS", "geoquery": "GeoQuery"}
LOOKUP_SPLITS = ["heldout_inputs", "heldout_compositions", "heldout_tables", "new_compositions"]


def with_quoted(rows: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Our rows and other people's figures, both with a column called accuracy."""
    return pd.concat([rows.assign(accuracy=rows[measure]), scores.read("quoted")])


def inflection_scores() -> pd.DataFrame:
    """Test accuracy of the shipped runs, the stored ones and the rules, with a row a seed."""
    shipped = [
        scores.rows_of(f"{run.record.data.name}-{run.settings.condition}", run)
        for group in read_catalog().models
        if group.shipped and group.first.settings.task == "inflection"
        for run in group.runs
    ]
    rows = with_quoted(pd.concat([*shipped, scores.read("inflection-more")]), "sequence_accuracy")
    rows = rows[rows.split.str.endswith("test") & ~rows.run.str.endswith("organisers")]
    rows = rows.reset_index(drop=True)
    named = rows.run.str.extract(r"(?P<language>\w+)(?:-train)?-(?P<size>\w+)-(?P<model>.+)")
    return rows.assign(
        language=named.language.str.title(),
        training_rows=named["size"].map(TRAINING_ROWS),
        model=named.model.map({"rules": "Rules"} | MODELS),
    ).sort_values("seed")


def inflection(rows: pd.DataFrame) -> pd.DataFrame:
    sizes = pd.Categorical(rows.training_rows, list(TRAINING_ROWS.values()))
    by = ["language", "training_rows"]
    table = rows.assign(training_rows=sizes).pivot_table(
        "accuracy", by, "model", aggfunc=scores.mean_and_seeds, observed=True
    )
    table = table[["Rules", *MODELS.values()]].fillna("–")
    return table.rename_axis(["Language", "Training rows"]).reset_index()


def authors_files() -> pd.DataFrame:
    labels = {
        "their-setting-guided": "Guided, ours",
        "zoo-guided": "Guided, the zoo's",
        "their-setting-baseline": "Baseline, ours",
        "zoo-baseline": "Baseline, the zoo's",
    }
    rows = with_quoted(scores.read("authors-files"), "length_given_accuracy")
    table = rows.pivot_table("accuracy", "run", "split").loc[list(labels), LOOKUP_SPLITS]
    table = table.map("{:.1%}".format).rename(index=labels, columns=split_label)
    return table.rename_axis("Model").reset_index()


def longer_requests() -> pd.DataFrame:
    """Return the test accuracy of the BiLSTM and the coverage model on each data set."""
    rows = scores.read("longer-requests")
    rows = rows[rows.split != "validation"]
    rows[["data", "model"]] = rows.run.str.split("-", n=1, expand=True)
    table = rows.pivot_table(
        "sequence_accuracy", "data", "model", aggfunc=scores.mean_and_seeds, sort=False
    )
    models = {"bilstm": "BiLSTM", "coverage": "Coverage model"}
    table = table[list(models)].rename(index=REQUEST_DATA, columns=models)
    return table.rename_axis("Longer requests").reset_index()


def pronunciation() -> pd.DataFrame:
    """As error rates, which is how the field reports them."""
    rows = with_quoted(scores.read("pronunciation"), "sequence_accuracy")
    rows = rows[rows.split.str.contains("test")]
    rows = rows.assign(language=rows.run.str.split("-").str[0].str.title(), error=1 - rows.accuracy)
    rows = rows[rows.language.isin(rows.language[rows.seed.notna()])].assign(system="One seed")
    rows.loc[rows.seed.isna().to_numpy(), "system"] = "Organisers' ensemble"
    rows.loc[rows.split.str.endswith(scores.ENSEMBLE).to_numpy(), "system"] = "Ensemble of three"
    table = rows.pivot_table("error", "language", "system", scores.mean_and_seeds, sort=False)
    table.loc["Mean"] = (100 * rows.groupby("system").error.mean()).map("{:.1f}".format)
    return table.rename_axis("Language").reset_index()


def tables() -> dict[str, pd.DataFrame]:
    return {
        "inflection": inflection(inflection_scores()),
        "pronunciation": pronunciation(),
        "authors' files": authors_files(),
        "longer requests": longer_requests(),
    }
