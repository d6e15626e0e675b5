"""The names of a user's models, which last when a seed is renamed, moved or deleted.

A new model is named after its folders. That name is then kept by the model's id, in one file in
the runs folder, with every earlier name by which a saved link may ask for it.
"""

import itertools
import re
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, TypeAdapter

from agmodel import paths, writer
from agmodel.errors import InputError
from agmodel.runs.run import Run
from agmodel.runs.seeds_to_models import model_id

FILE = ".models.json"

_ONE_AT_A_TIME = threading.Lock()  # each visitor of the dashboard has a thread


class ModelName(BaseModel):
    name: str
    folders: list[str]  # of its runs, within the runs folder
    aliases: list[str] = []  # what it and its runs have been called


_STORED = TypeAdapter(dict[str, ModelName])  # by the model's id


def name_models(models: Sequence[Sequence[Run]], root: Path) -> list[ModelName]:
    """Return a distinct name for each model among the runs in `root`, and store the new ones."""
    with _ONE_AT_A_TIME:
        stored = _read(root)
        ids = [_ids(runs) for runs in models]
        earlier = [_stored_name(own_ids, stored) for own_ids in ids]
        folders = [_folders(runs, root) for runs in models]
        names = _distinct_names(folders, earlier)

        updated: dict[str, ModelName] = {}
        for runs, own_ids, name in zip(models, ids, names, strict=True):
            # Seeds that train side by side appear in any order, so a name settles when one ends.
            if any(run.record.finished for run in runs):
                updated |= dict.fromkeys(own_ids, name)
        _store(root, stored, updated)
    return names


def rename(old: str, new: str, root: Path) -> None:
    """Give the model that is called `old` another name. Links with the old one go on working."""
    with _ONE_AT_A_TIME:
        stored = _read(root)
        renamed = [model for model in stored.values() if _is_current(model, old, root)]
        if not renamed:
            raise InputError("A model can be renamed once one of its runs has finished.")
        for model in renamed:
            model.name = new
        writer.write(root / FILE, _STORED.dump_json(stored, indent=1))


def _is_current(model: ModelName, name: str, root: Path) -> bool:
    """Say whether the model has this name, and some run that is still there."""
    return model.name == name and any((root / folder).exists() for folder in model.folders)


def _distinct_names(folders: list[list[str]], earlier: list[ModelName]) -> list[ModelName]:
    """Return each model's name, from its runs' folders and from what it was called before."""
    names = [""] * len(folders)
    for place, before in enumerate(earlier):
        # A model whose folders have all moved, such as a renamed single run, is named anew.
        stayed = set(before.folders) & set(folders[place])
        if stayed and before.name not in names:
            names[place] = before.name

    labels = [list(dict.fromkeys(map(_without_seeds, own))) for own in folders]
    claims = Counter(itertools.chain.from_iterable(labels))
    named = []
    for place, before in enumerate(earlier):
        own_labels = [label for label in labels[place] if claims[label] == 1]
        candidates = [*own_labels, *folders[place]]
        names[place] = names[place] or _first_free(candidates, names)
        aliases = sorted({names[place], *candidates, *before.aliases})
        named.append(ModelName(name=names[place], folders=folders[place], aliases=aliases))
    return named


def _first_free(candidates: list[str], taken: list[str]) -> str:
    numbered = (f"{candidates[0]}-{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain(candidates, numbered) if name not in taken)


def _without_seeds(folder: str) -> str:
    """Return a folder's path without the seeds that train, sweep and compare put into it."""
    path = PurePosixPath(folder)
    if len(path.parts) == 1:
        return re.sub(r"(?<=.)-seed\d+$", "", folder)
    varied = [part for part in path.name.split("_") if not part.startswith(("seed-", "data-seed-"))]
    return "/".join([*path.parts[:-1], *varied])


def _ids(runs: Sequence[Run]) -> list[str]:
    """Return a model's id, or several if each data seed drew its own rows from the files."""
    return sorted({model_id(run.record) for run in runs})


def _folders(runs: Sequence[Run], root: Path) -> list[str]:
    return sorted(run.path.relative_to(root).as_posix() for run in runs)


def _stored_name(ids: list[str], stored: dict[str, ModelName]) -> ModelName:
    found = (stored[own_id] for own_id in ids if own_id in stored)
    return next(found, ModelName(name="", folders=[]))


def _read(root: Path) -> dict[str, ModelName]:
    """Return the stored names. Without them, models are only named after their folders again."""
    with suppress(OSError, ValueError):
        return _STORED.validate_json((root / FILE).read_bytes())
    return {}


def _store(root: Path, stored: dict[str, ModelName], updated: dict[str, ModelName]) -> None:
    """Write what has changed. A model that is missing may come back, so its name is kept."""
    if stored | updated != stored and not paths.read_only():
        with suppress(InputError):  # the folder cannot be written
            writer.write(root / FILE, _STORED.dump_json(stored | updated, indent=1))
