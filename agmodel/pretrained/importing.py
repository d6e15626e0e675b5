"""A run made of a pretrained model as it is. It names the model, and holds no copy."""

import hashlib
import json
from functools import partial
from pathlib import Path
from typing import cast

from agmodel.data.corpus import Corpus
from agmodel.data.example import Example
from agmodel.errors import InputError
from agmodel.inference.tracing import trace
from agmodel.pretrained.download import fetch_for
from agmodel.pretrained.revision import CONFIG
from agmodel.pretrained.settings import PretrainedSettings, import_settings
from agmodel.pretrained.tokenizer import SubwordTokenizer
from agmodel.runs import folder as files
from agmodel.runs.lock import locked
from agmodel.runs.record import DataRecord
from agmodel.runs.run import Run
from agmodel.runs.snapshots import Snapshot, write_snapshots
from agmodel.runs.stored import HISTORY_COLUMNS, LENGTH_COLUMNS
from agmodel.runs.weights import new_model, new_predictor
from agmodel.steering import Steering
from agmodel.tasks import make_task
from agmodel.training.preparation import new_record
from agmodel.training.progress import DOWNLOADING, Watcher
from agmodel.training.recorder import write_table

# Pages open on one of these. The prompt's next word is a name, as in Wang et al. 2022.
SENTENCE = "The cat sleeps on the red sofa."
PROMPT = "When Anna and Tom went to the market, Tom handed the basket to"
QUESTION = "Anna gave Tom a basket. Who has the basket now?"
LENGTH_RATIO = 3  # lets an output be six times as long as its input


def import_model(
    name: str, folder: Path, watch: Watcher, source_language: str = "", target_language: str = ""
) -> Run:
    languages = {"source_language": source_language, "target_language": target_language}
    settings = cast(PretrainedSettings, import_settings(name).changed(**languages))
    files.check_usable(folder)
    with locked(folder):
        if (folder / files.RECORD).exists() and not _is_cut_short(folder):
            raise InputError(f"{folder} already holds a run. Choose another --out.")
        published = fetch_for(settings, partial(watch.progress, DOWNLOADING))
        tokenizer = SubwordTokenizer(pretrained=published, dot_is_marker=False)
        data = DataRecord(
            kept=True,
            name=published.title,
            fingerprint=hashlib.sha256(published.revision.encode()).hexdigest()[:6],
            digests={},
            tokenizer=tokenizer,
            length_ratio=LENGTH_RATIO,
            trained_lengths=(0, 0),
            notes=[],
            source_vocabulary=[],
            target_vocabulary=[],
        )
        record = new_record(settings, "", data, steps=0).model_copy(update={"finished": True})
        model = new_model(record).eval()
        predictor = new_predictor(model, record, make_task(settings, Corpus({}, tokenizer)))
        example = Example(tokenizer.entered(_first_input(tokenizer), ""), ())
        shot = Snapshot(step=0, split="example", trace=trace(predictor, example, Steering()))
        files.write_record(folder, record.model_copy(update={"finished": False}))
        write_table(folder / files.HISTORY, [], HISTORY_COLUMNS)
        write_table(folder / files.LENGTHS, [], LENGTH_COLUMNS)
        write_snapshots(folder / files.SNAPSHOTS, [shot])
        files.write_record(folder, record)
    return Run.open(folder)


def _is_cut_short(folder: Path) -> bool:
    record = files.read_record(folder)
    return record.imported and not record.finished


def _first_input(tokenizer: SubwordTokenizer) -> str:
    """T5 and its kin list the prompts that they were trained with."""
    if tokenizer.pieces.decoder_only:
        return QUESTION if any(tokenizer.template(tokenizer.entered(QUESTION, ""))) else PROMPT
    config = json.loads((tokenizer.pretrained.folder() / CONFIG).read_bytes())
    tasks = (config.get("task_specific_params") or {}).items()
    return next((t.get("prefix", "") for name, t in tasks if "translation" in name), "") + SENTENCE
