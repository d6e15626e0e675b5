"""A model's weights as a safetensors file."""

from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError

from agmodel.data.batches import Batcher
from agmodel.data.vocabulary import Vocabulary
from agmodel.errors import InputError
from agmodel.models import build_model
from agmodel.models.base import Model
from agmodel.runs import folder as files
from agmodel.runs.folder import Record


def choose_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    usable = [device for device, available in present.items() if available]
    if name != "auto" and name not in usable:
        raise InputError(f"There is no device '{name}' here. Use auto or {' or '.join(usable)}.")
    return torch.device(usable[0] if name == "auto" else name)


def batcher_of(record: Record) -> Batcher:
    sources, targets = record.data.source_vocabulary, record.data.target_vocabulary
    return Batcher(Vocabulary(sources), Vocabulary(targets), record.settings.stop_token)


def new_model(record: Record) -> Model:
    batcher = batcher_of(record)
    return build_model(record.settings, len(batcher.sources), len(batcher.targets))


def save_weights(folder: Path, model: Model) -> None:
    dtype = torch.float16 if model.settings.weights == "float16" else torch.float32
    tensors = {
        name: weight.to("cpu", dtype, copy=True) for name, weight in model.state_dict().items()
    }
    files.write(folder / files.WEIGHTS, safetensors.torch.save(tensors))


def load_weights(folder: Path, record: Record, device: torch.device) -> Model:
    path = folder / files.WEIGHTS
    if record.settings.weights == "none" and not path.exists():
        raise InputError(f"The run {folder.name} keeps scores but no weights. Train it to decode.")
    try:
        with torch.device("meta"):  # no memory is taken for sizes that the file does not bear out
            model = new_model(record)
        # Copies, since tensors that map the file would block its replacement.
        stored = safetensors.torch.load_file(path).items()
        tensors = {name: tensor.to(device, torch.float32, copy=True) for name, tensor in stored}
        model.load_state_dict(tensors, assign=True)
    except (OSError, SafetensorError, RuntimeError) as error:
        raise files.damaged(path, str(error).splitlines()[0]) from None
    return model.eval()
