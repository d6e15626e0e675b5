"""A run as a program uses it: what it stores, and decoding with its model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

import pandas as pd

from agmodel.config.reading import OF_A_FILE, ReadOptions, for_later_file
from agmodel.data.example import Example
from agmodel.data.files import read_file
from agmodel.errors import InputError, run_name, unknown
from agmodel.links import Heads
from agmodel.messages import Setting
from agmodel.paths import expanded
from agmodel.runs import folder as files
from agmodel.runs.row_results import read_links
from agmodel.runs.stored import StoredRun
from agmodel.runs.typed_input import is_list, typed_example, typed_examples
from agmodel.steering import Attend, Steering
from agmodel.tasks.base import digest
from agmodel.trace import Trace

if TYPE_CHECKING:
    from agmodel.inference.predictor import Predictor


class Run(StoredRun):
    """One trained model in one folder. Its parts are read when first asked for."""

    @classmethod
    def open(cls, path: Path, device: str = "cpu") -> Self:
        return cls(path.absolute(), files.read_record(path), device)

    def __repr__(self) -> str:
        return f"<Run {self.settings.task}, {self.settings.condition}, in {self.path}>"

    @property
    def predictor(self) -> "Predictor":
        return _predictor(self)

    def example(self, text: str, features: str = "") -> Example:
        """Typed input, with its answer and guidance if the run's files or its task know them."""
        return typed_example(self, text, features)

    def steering(self, wanted: Steering) -> Steering:
        """What decoding will make of a steering."""
        return wanted.under(self.settings.supervision)

    @overload
    def predict(self, text: str, *arguments: Any, **options: Any) -> Trace: ...  # type: ignore[overload-overlap]

    @overload
    def predict(self, text: Iterable[str], *arguments: Any, **options: Any) -> list[Trace]: ...

    def predict(  # type: ignore[misc]
        self,
        text: str | Iterable[str],
        oracle: bool = False,
        attend: Attend | None = None,
        features: str | Iterable[str] = "",
        beam: int = 1,
        heads: Heads | None = None,
        *,
        target: str | None = None,
        max_length: int | None = None,
        n_best: int | None = None,
        block: Sequence[int] | None = None,
    ) -> Trace | list[Trace]:
        """Decode one input for its trace, or a list of inputs, in batches, for a list of traces.

        `oracle` replaces attention by the guidance. `attend` overrides both: {step: position}
        forces single steps, "uniform" and "shifted" control all, and a list combines them.
        They act on `heads`, a list of (layer, head), by default the guided ones.

        `target` is an output to feed to the model, in place of its own. `max_length` is the most
        tokens to write, and `n_best` fills the trace's `hypotheses`. No head of a pretrained model
        looks at the positions in `block`. With a list of inputs, `features` may be a list too.
        """
        from agmodel.inference.tracing import trace, traces

        steering = Steering.of(oracle, attend, heads, block)
        predictor = self.predictor.limited(max_length)
        if not is_list(text):
            example = typed_example(self, text, features or "")
            return trace(predictor, example, steering, beam, target, n_best)
        examples = typed_examples(self, text, features)
        if target is None and n_best is None:
            return traces(predictor, examples, steering, beam)
        return [trace(predictor, example, steering, beam, target, n_best) for example in examples]

    def diagnose(self, data: str | Path = "", **reading: Any) -> pd.DataFrame:
        """Decode a data file or a split, by default the test, and return a row for each input.

        `error` is "none", "omission", "addition", "substitution", "order" or "several". `unread`
        lists the source positions that the answer links to, and that no step looked at. Keywords
        say how the file differs from the run's, as for `evaluate`.
        """
        from agmodel.inference.diagnosis import diagnosis_table
        from agmodel.runs.evaluation import decoded, rows_to_diagnose

        run, name, rows = rows_to_diagnose(self, data, reading)
        return diagnosis_table(run.task, decoded(run, name, rows))

    def rank_heads(
        self,
        text: str = "",
        features: str = "",
        split: str = "",
        rows: int | None = None,
        *,
        target: str | None = None,
    ) -> pd.DataFrame:
        """Where each attention head looks and how much it matters, on one input or over a split.

        Of a split it takes `rows` at random, by default as many as the model's cost allows.
        `target` is an output to rank them for.
        """
        from agmodel.heads import ranking

        if bool(text) == bool(split):
            raise InputError("Give either an input or a split to rank the heads on.")
        if split:
            return ranking.of_rows(self.predictor, self.split(split), rows)
        return ranking.of_input(self.predictor, self.example(text, features), target)

    def evaluate(
        self, *paths: str | Path, oracle: bool = False, beam: int = 1, **reading: Any
    ) -> pd.DataFrame:
        """Score data files, or with none the run's own splits: a row for each, and for each group.

        Keywords such as `features_column` and `encoding` say how these files differ from the run's.
        """
        from agmodel.runs.evaluation import evaluate

        return evaluate(self, paths, oracle, beam, reading)

    def reading(self, overrides: dict[str, Any]) -> ReadOptions:
        """Return how the run reads a later file, for which these options are given."""
        for name in overrides.keys() - set(OF_A_FILE):
            raise unknown("way to read a file", name, OF_A_FILE)
        settings = self.settings.changed(**overrides) if overrides else self.settings
        return for_later_file(settings, overrides)

    def check_features(self, path: Path, rows: list[Example], overrides: dict[str, Any]) -> None:
        """A file in which no row has a known feature has its columns in another order."""
        data = self.record.data
        known = {f for text in data.feature_sets for f in data.tokenizer.source("", text) or [""]}
        is_feature = data.tokenizer.is_feature
        found = (f for row in rows for f in [*filter(is_feature, row.source)] or [""])
        if known and known.isdisjoint(found) and "features_column" not in overrides:
            raise InputError(
                f"No row of {path.name} has features that this run knows, such as "
                f"{data.feature_sets[0]}. Say where they are with ",
                Setting("features_column"),
                ".",
            )

    def with_files(self, *paths: str | Path) -> Self:
        """A run that does not keep its data, with the splits that these files hold."""
        data, found = self.record.data, dict(self.uploaded)
        for path in map(expanded, paths):
            rows = read_file(path, self.settings, data.tokenizer).examples
            pairs, rows = digest(rows, guided=False), self.retokenized(rows)
            splits = [name for name, wanted in data.pair_digests.items() if wanted == pairs]
            if not splits:
                raise InputError(
                    f"{path.name} is not a file that {run_name(self.path)} was made with."
                )
            for name in splits:
                links = read_links(self.file(files.ROW_RESULTS), name)
                linked = [r._replace(guidance=g) for r, g in zip(rows, links, strict=False)]
                found[name] = linked or rows
        return replace(self, uploaded={name: found[name] for name in data.digests if name in found})

    def retokenized(self, rows: list[Example]) -> list[Example]:
        task = self.task
        return [task.with_guidance(task.tokenizer.retokenized(row)) for row in rows]


@lru_cache(maxsize=12)
def _predictor(run: Run) -> "Predictor":
    from agmodel.runs.devices import choose_device
    from agmodel.runs.weights import load_weights, new_predictor

    model = load_weights(files.home(run.path), run.record, choose_device(run.device))
    return new_predictor(model, run.record, run.task)
