"""The names under which splits, measures and runs are shown."""

from agmodel.runs.catalog import Group
from agmodel.runs.identity import data_changes
from agmodel.tasks import task_type

MEASURES = {
    "sequence_accuracy": "Sequence accuracy",
    "length_given_accuracy": "Length-given accuracy",
    "final_accuracy": "Final accuracy",
    "token_accuracy": "Token accuracy",
    "attention_accuracy": "Attention accuracy",
    "task_loss": "Task loss",
    "guidance_loss": "Guidance loss",
}
_EXPERIMENTS = {"lookup-guided-lstm": "Guided, LSTM"}


def split_label(name: str) -> str:
    words = name.replace("_", " ").replace("heldout", "held-out")
    return words[:1].upper() + words[1:]


def group_label(group: Group) -> str:
    """A shipped experiment is called by its model, and by what its name adds to that."""
    if not group.shipped:
        return f"{group.name} (mine)"  # apart from any shipped label, since tables group by it
    settings = group.first.settings
    if group.name.endswith("-baseline-paper"):
        return "Paper's baseline"
    _, named, added = group.name.partition(f"-{settings.condition}")
    if group.is_grid or (not named and not group.is_preset):
        return group.name.removeprefix(f"{settings.task}-").capitalize()
    if added.startswith("-without-"):
        return settings.label + added.replace("-", " ")
    return _EXPERIMENTS.get(group.name, settings.label + added.replace("-", ", ", 1))


def dataset_label(group: Group) -> str:
    record = group.first.record
    title, data = task_type(record.settings.task).title, record.data
    changes = [f"{name.replace('_', ' ')} {value}" for name, value in data_changes(record).items()]
    details = [] if group.shipped else [*filter(None, [data.fingerprint]), *changes]
    return title + f": {data.name}" * bool(data.name) + f" ({', '.join(details)})" * bool(details)
