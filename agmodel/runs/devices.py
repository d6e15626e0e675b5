"""Which device to use, and what to say when it fails."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from agmodel.config import Settings
from agmodel.errors import InputError

# Rows a batch × hidden². An H100 beat one CPU core at this size, and lost to it at 16 × 64².
WORTH_A_GPU = 128 * 256**2


def choose_device(name: str, training: Settings | None = None) -> torch.device:
    """Return the named device. `auto` is the CPU, but CUDA for training a large model."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name == "auto":
        wants_gpu = training is not None and _is_large(training)
        return torch.device("cuda" if wants_gpu and present["cuda"] else "cpu")
    if not present.get(name):
        usable = " or ".join(device for device, available in present.items() if available)
        raise InputError(f"There is no device '{name}' here. Use auto or {usable}.")
    return torch.device(name)


def _is_large(settings: Settings) -> bool:
    return settings.kind.large or settings.batch_size * settings.hidden**2 >= WORTH_A_GPU


@contextmanager
def device_errors(device: torch.device) -> Iterator[None]:
    """Turn the error of a device that fails or is full into a message for the user."""
    try:
        yield
    except RuntimeError as error:
        if device.type == "cpu":
            raise
        cause = str(error).partition("\n")[0]
        raise InputError(f"The device {device} failed: {cause} Try --device cpu.") from error
