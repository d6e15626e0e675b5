"""The state from which training goes on exactly. Random numbers are seeded anew at every step."""

from pathlib import Path

import safetensors.torch
import torch

from agmodel.models.base import Model
from agmodel.runs import folder as files


def save_state(folder: Path, step: int, model: Model, optimizer: torch.optim.Optimizer) -> None:
    tensors = {"step": torch.tensor(step)}
    tensors |= {f"model/{name}": weight for name, weight in model.state_dict().items()}
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
    copies = {name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}
    files.write(folder / files.RESUME, safetensors.torch.save(copies))


def load_state(folder: Path, model: Model, optimizer: torch.optim.Optimizer) -> int | None:
    """Restore the last save and return its step, if there is one."""
    path = folder / files.RESUME
    if not path.exists():
        return None
    weights, state = {}, optimizer.state_dict()
    try:
        tensors = safetensors.torch.load(path.read_bytes())
        for name, tensor in tensors.items():
            match name.split("/"):
                case ["model", weight]:
                    weights[weight] = tensor
                case ["optimizer", index, moment]:
                    state["state"].setdefault(int(index), {})[moment] = tensor.clone()
        model.load_state_dict(weights)
        optimizer.load_state_dict(state)
        return int(tensors["step"])
    except (safetensors.SafetensorError, RuntimeError, KeyError) as error:
        raise files.damaged(path, str(error).splitlines()[0]) from None
