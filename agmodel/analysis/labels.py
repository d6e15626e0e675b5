"""The names under which splits, measures and runs are shown."""

from agmodel.runs.catalog import Group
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
_VARIANTS = {
    "oracle": "Oracle-trained",
    "baseline-paper": "Paper's baseline",
    "guided-lstm": "Guided, LSTM",
}


def split_label(name: str) -> str:
    words = name.replace("_", " ").replace("heldout", "held-out")
    return words[:1].upper() + words[1:]


def group_label(group: Group) -> str:
    if not group.shipped:
        return f"{group.name} (mine)"  # apart from any shipped label, since tables group by it
    variant = group.name.removeprefix(f"{group.first.settings.task}-")
    model, _, without = variant.partition("-without-")
    label = _VARIANTS.get(model, model.capitalize())
    return f"{label} without {without.replace('-', ' ')}" if without else label


def dataset_label(group: Group) -> str:
    title, data = task_type(group.first.settings.task).title, group.first.record.data
    return f"{title}: {data.name} ({data.fingerprint})" if data.fingerprint else title
