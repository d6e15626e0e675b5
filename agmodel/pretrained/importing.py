"""A run made of a pretrained model as it is. It names the model, and holds no copy."""

import hashlib
import json
from functools import partial
from pathlib import Path

from agmodel.data.corpus import Corpus
from agmodel.data.example import Example
from agmodel.errors import InputError
from agmodel.inference.tracing import trace
from agmodel.messages import Setting
from agmodel.pretrained.download import fetch_for
from agmodel.pretrained.revision import CONFIG
from agmodel.pretrained.settings import PretrainedSettings
from agmodel.pretrained.tokenizer import SubwordTokenizer
from agmodel.runs import folder as files
from agmodel.runs.lock import locked
from agmodel.runs.record import DataRecord, Record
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


def import_model(settings: PretrainedSettings, folder: Path, watch: Watcher) -> Run:
    """Fetch the model that the settings name, and write a run with one example of its attention."""
    files.check_usable(folder)
    with locked(folder):
        if (folder / files.RECORD).exists() and not _is_cut_short(folder):
            raise InputError(f"{folder} already holds a run. Choose another ", Setting("out"), ".")
        published = fetch_for(settings, partial(watch.progress, DOWNLOADING))
        tokenizer = SubwordTokenizer(pretrained=published, dot_is_marker=False)
        record = new_record(settings, "", _no_data(tokenizer), steps=0)
        snapshot = _first_snapshot(record, tokenizer)
        files.write_record(folder, record)
        write_table(folder / files.HISTORY, [], HISTORY_COLUMNS)
        write_table(folder / files.LENGTHS, [], LENGTH_COLUMNS)
        write_snapshots(folder / files.SNAPSHOTS, [snapshot])
        files.write_record(folder, record.model_copy(update={"finished": True}))
    return Run.open(folder)


def _no_data(tokenizer: SubwordTokenizer) -> DataRecord:
    """Return the record of a data set without rows, which is named after the model."""
    return DataRecord(
        kept=True,
        name=tokenizer.pretrained.title,
        fingerprint=hashlib.sha256(tokenizer.pretrained.revision.encode()).hexdigest()[:6],
        digests={},
        tokenizer=tokenizer,
        length_ratio=LENGTH_RATIO,
        trained_lengths=(0, 0),
        notes=[],
        source_vocabulary=[],
        target_vocabulary=[],
    )


def _first_snapshot(record: Record, tokenizer: SubwordTokenizer) -> Snapshot:
    task = make_task(record.settings, Corpus({}, tokenizer))
    predictor = new_predictor(new_model(record).eval(), record, task)
    example = Example(tokenizer.entered(_first_input(tokenizer), ""), ())
    return Snapshot(step=0, split="example", trace=trace(predictor, example, Steering()))


def _is_cut_short(folder: Path) -> bool:
    record = files.read_record(folder)
    return record.imported and not record.finished


def _first_input(tokenizer: SubwordTokenizer) -> str:
    """Return an input that suits the model."""
    if tokenizer.pieces.decoder_only:
        return QUESTION if tokenizer.pretrained.chat else PROMPT
    # T5 and its kin list the prefixes that they were trained with.
    config = json.loads((tokenizer.pretrained.folder() / CONFIG).read_bytes())
    for name, task in (config.get("task_specific_params") or {}).items():
        if "translation" in name:
            return task.get("prefix", "") + SENTENCE
    return SENTENCE
