"""The state from which training goes on exactly. Random numbers are seeded anew at every step."""

from pathlib import Path

import safetensors.torch
import torch
from torch import nn

from agmodel.models.adam import Adam
from agmodel.models.state_swap import StatePool
from agmodel.runs import disk
from agmodel.runs import folder as files
from agmodel.runs.weights import write_tensors


def save_state(folder: Path, step: int, model: nn.Module, optimizer: Adam) -> None:
    """Write the weights, the optimiser's moments and any pools of swapped states."""
    tensors = {"step": torch.tensor(step)}
    tensors |= {f"model/{name}": weight for name, weight in model.state_dict().items()}
    for index, moments in enumerate(optimizer.state):
        tensors |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
    for name, pool in _pools(model).items():
        if pool.states is not None:
            tensors[f"pool/{name}"] = pool.states
    write_tensors(folder / files.RESUME, tensors)


def load_state(folder: Path, model: nn.Module, optimizer: Adam) -> int | None:
    """Restore the last save and return its step, if there is one."""
    path = folder / files.RESUME
    if not path.exists():
        return None
    weights = {}
    moments = []  # pairs of the optimiser's own tensor and the saved one
    try:
        tensors = safetensors.torch.load_file(path)  # mapped, so that only what is kept is copied
        for name, tensor in tensors.items():
            match name.split("/"):
                case ["model", weight]:
                    weights[weight] = tensor
                case ["optimizer", index, moment]:
                    moments.append((optimizer.state[int(index)][moment], tensor))
                case ["pool", owner]:
                    _pools(model)[owner].states = tensor.clone()
        step = int(tensors["step"])
    except (safetensors.SafetensorError, LookupError, OSError) as error:
        raise disk.damaged(path, str(error).splitlines()[0]) from None
    moments_fit = all(own.shape == saved.shape for own, saved in moments)
    if _shapes(weights) != _shapes(model.state_dict()) or not moments_fit:
        raise disk.damaged(path, "its weights are not this model's")
    model.load_state_dict(weights, strict=False)  # outside the try, since a device may fail here
    for own, saved in moments:
        own.copy_(saved)
    return step


def _pools(model: nn.Module) -> dict[str, StatePool]:
    return {name: part for name, part in model.named_modules() if isinstance(part, StatePool)}


def _shapes(weights: dict[str, torch.Tensor]) -> dict[str, torch.Size]:
    return {name: weight.shape for name, weight in weights.items()}
