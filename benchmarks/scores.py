"""The scores of runs that are not shipped, kept in a CSV file beside their sweep file.

python -m benchmarks.scores experiments/NAME.toml runs/NAME
"""

import argparse
import re
from collections import defaultdict
from fnmatch import fnmatch
from pathlib import Path

import pandas as pd

from agmodel import InputError, paths
from agmodel.analysis.labels import split_label
from agmodel.jobs.grid import read_grid
from agmodel.runs.ensemble import ensemble
from agmodel.runs.record import METRICS
from agmodel.runs.run import Run

EXPERIMENTS = paths.APP / "experiments"
COLUMNS = ["run", "seed", "split", "examples", "device", *METRICS]
ENSEMBLE = " (ensemble)"  # after a split's name, in rows that stand with a recipe's first seed


def recipe_name(folder: str) -> str:
    """Return a run's folder under its sweep's, without the seed."""
    return re.sub(r"[/_]seed-\d+$", "", folder)


def rows_of(name: str, run: Run) -> pd.DataFrame:
    scores = run.unsteered(run.scores).rename(columns={"name": "split"})
    scores = scores.assign(run=name, seed=run.settings.seed, device=run.record.device)
    return scores[scores.split != "train"][COLUMNS]


def ensemble_rows(name: str, runs: list[Run]) -> pd.DataFrame:
    """Return the held-out scores of the runs as one ensemble, under the first run's seed."""
    first = runs[0]
    scores = ensemble(runs).evaluate().query("name != 'train'")
    scores = scores.assign(run=name, seed=first.settings.seed, device=first.record.device)
    return scores.assign(split=scores.name + ENSEMBLE)[COLUMNS]


def read(sweep: str, folder: Path = EXPERIMENTS) -> pd.DataFrame:
    return pd.read_csv(folder / f"{sweep}.csv", dtype={"examples": "Int64"})


def store(spec: Path, out: Path, ensembles: bool = False) -> list[str]:
    """Write the scores of the sweep's finished runs, and name them. Other runs keep their rows."""
    plans = read_grid(spec)
    path = spec.with_suffix(".csv")
    finished = [plan.folder.as_posix() for plan in plans if plan.under(out).is_finished()]
    if not finished:
        raise InputError(f"{out} holds no finished run of {spec}.")
    recipes = defaultdict(list)
    for name in finished:
        recipes[recipe_name(name)].append(Run.open(out / name))
    rows = pd.concat(rows_of(name, run) for name, runs in recipes.items() for run in runs)
    if ensembles:
        rows = pd.concat([rows, *(ensemble_rows(name, runs) for name, runs in recipes.items())])
    if path.exists():
        before = read(spec.stem, spec.parent).set_index(["run", "seed"])
        kept = before.drop(list(zip(rows.run, rows.seed, strict=True)), errors="ignore")
        rows = pd.concat([kept.reset_index(), rows]) if len(kept) else rows
    names = list(dict.fromkeys(recipe_name(plan.folder.as_posix()) for plan in plans))
    rows = rows[rows.run.isin(names)]
    rows = rows.assign(run=pd.Categorical(rows.run, names)).sort_values(["run", "seed"])
    rows.to_csv(path, index=False, float_format="%.6g", lineterminator="\n")
    return finished


def mean_and_seeds(shares: pd.Series) -> str:
    """Return the mean in per cent, and after it each seed's score if there are several."""
    known = 100 * shares.dropna()
    if len(known) < 2:
        return f"{known.iloc[0]:.1f}" if len(known) else "–"
    return f"{known.mean():.1f} ({', '.join(f'{share:.1f}' for share in known)})"


def table(sweep: str, runs: str = "*", measure: str = "sequence_accuracy") -> pd.DataFrame:
    """Return a row for each recipe whose name fits `runs`, with a column for each split."""
    rows = read(sweep)
    rows = rows[[fnmatch(name, runs) for name in rows.run]]
    if rows.empty:
        raise InputError(f"No run in {sweep}.csv is called {runs}.")
    cells = rows.pivot_table(measure, "run", "split", aggfunc=mean_and_seeds, sort=False)
    cells = cells.fillna("–").rename(index="`{}`".format, columns=split_label)
    return cells.rename_axis("Run").reset_index()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spec", type=Path, help="the sweep file")
    parser.add_argument("out", type=Path, help="the folder that the sweep was trained in")
    parser.add_argument("--ensembles", action="store_true", help="also score the seeds as one")
    arguments = parser.parse_args()
    try:
        print(f"Stored the scores of {len(store(**vars(arguments)))} runs.")
    except InputError as error:
        raise SystemExit(str(error)) from None
