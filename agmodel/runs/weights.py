"""A run's model: making it, and its weights as a safetensors file."""

import pkgutil
import shutil
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import safetensors.numpy
import safetensors.torch
import torch
from safetensors import SafetensorError

from agmodel import writer
from agmodel.data.batches import Batcher
from agmodel.data.vocabulary import Vocabulary
from agmodel.errors import InputError
from agmodel.inference.predictor import Predictor
from agmodel.models import build_model
from agmodel.models.base import Model
from agmodel.runs import disk
from agmodel.runs import folder as files
from agmodel.runs.devices import device_errors
from agmodel.runs.record import Record
from agmodel.tasks.base import Task


def batcher_of(record: Record) -> Batcher:
    """Return what turns a run's rows into tensors, with its vocabularies."""
    data, settings = record.data, record.settings
    if own_vocabulary := data.tokenizer.vocabulary():
        sources = targets = Vocabulary(own_vocabulary)
    else:
        sources = Vocabulary(data.source_vocabulary)
        targets = Vocabulary(data.target_vocabulary)

    @cache
    def can_copy(token: str) -> bool:
        return not data.tokenizer.is_feature(token)

    copying = can_copy if settings.kind.copies else None
    return Batcher(sources, targets, settings.stop_token, copying)


def new_model(record: Record) -> Model:
    """Return the run's model with untrained weights."""
    batcher = batcher_of(record)
    return build_model(
        record.settings, len(batcher.sources), len(batcher.targets), record.data.tokenizer
    )


def empty_model(record: Record) -> Model:
    """Return the model without memory for the run's weights, whose sizes may be far too large."""
    with nullcontext() if record.settings.kind.large else torch.device("meta"):
        return new_model(record)


def new_predictor(model: Model, record: Record, task: Task) -> Predictor:
    """Return the predictor that this kind of model decodes with."""
    make_predictor = pkgutil.resolve_name(record.settings.kind.predictor)
    return make_predictor(model, batcher_of(record), task, record.data.length_ratio)


def save_weights(folder: Path, model: Model) -> None:
    """Write the model's weights, in the precision that its settings ask for."""
    dtype = torch.float16 if model.settings.weights == "float16" else torch.float32
    tensors = {name: weight.to("cpu", dtype) for name, weight in model.state_dict().items()}
    write_tensors(folder / files.WEIGHTS, tensors)


def write_tensors(path: Path, tensors: dict[str, torch.Tensor]) -> None:
    """Write tensors straight from their memory, as a large model has no room for a copy."""
    arrays = {name: tensor.cpu().contiguous().numpy() for name, tensor in tensors.items()}
    scratch = path.with_name(".saving")  # for the library's temporary file, which a kill leaves
    with writer.replacing(path) as partial:
        try:
            scratch.mkdir(exist_ok=True)
            safetensors.numpy.save_file(arrays, scratch / path.name)
            partial.touch()
            shutil.copymode(partial, scratch / path.name)  # the library's is private to its owner
            writer.replace(scratch / path.name, partial)
        except SafetensorError as error:
            raise InputError(f"Cannot write {path}: {error}.") from None
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def load_weights(folder: Path, record: Record, device: torch.device) -> Model:
    """Return the run's model with its stored weights, ready to decode."""
    path = folder / files.WEIGHTS
    if record.settings.weights == "none" and not (path.exists() or record.imported):
        raise InputError(f"The run {folder.name} keeps scores but no weights. Train it to decode.")
    try:
        model = empty_model(record)
        # Copies, since tensors that map the file would block its replacement.
        stored = {} if record.imported else safetensors.torch.load_file(path)
        tensors = {name: tensor.to(torch.float32, copy=True) for name, tensor in stored.items()}
        model.load_state_dict(tensors, assign=True)
    except (OSError, SafetensorError, RuntimeError) as error:
        raise disk.damaged(path, str(error).splitlines()[0]) from None
    with device_errors(device):
        return model.to(device).eval()
