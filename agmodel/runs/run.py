"""A run as a program uses it: decoding inputs, scoring files and diagnosing failures."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self, overload

import pandas as pd

from agmodel.data.example import Example
from agmodel.errors import InputError
from agmodel.inference.diagnosis import diagnosis_table
from agmodel.links import Heads
from agmodel.runs import evaluation
from agmodel.runs import folder as files
from agmodel.runs.loaded import LoadedRun
from agmodel.runs.typed_input import is_list, typed_example, typed_examples
from agmodel.steering import Attend, Steering
from agmodel.trace import Trace


class Run(LoadedRun):
    """One trained model in one folder. Its parts are read when first asked for."""

    @classmethod
    def open(cls, path: Path, device: str = "cpu") -> Self:
        """Return the run in a folder, of which only run.json is read now."""
        return cls(path.absolute(), files.read_record(path), device)

    def __repr__(self) -> str:
        return f"<Run {self.settings.task}, {self.settings.condition}, in {self.path}>"

    def example(self, text: str, features: str = "") -> Example:
        """Return typed input as an example, with its answer and guidance if those are known."""
        return typed_example(self, text, features)

    @overload
    def predict(self, text: str, *arguments: Any, **options: Any) -> Trace: ...

    @overload
    def predict(self, text: Iterable[str], *arguments: Any, **options: Any) -> list[Trace]: ...

    def predict(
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
        tokens to write, and `n_best` fills the trace's `hypotheses`. No head looks at the
        positions in `block`, if the model can block. For a list of inputs, `features` may be one.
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
        run, name, rows = evaluation.rows_to_diagnose(self, data, reading)
        return diagnosis_table(run.task, evaluation.decoded(run, name, rows))

    def rank_heads(
        self,
        text: str = "",
        features: str = "",
        split: str = "",
        rows: int | None = None,
        *,
        target: str | None = None,
    ) -> pd.DataFrame:
        """Return where each attention head looks and how much it matters, on an input or a split.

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
        return evaluation.evaluate(self, paths, oracle, beam, reading)
