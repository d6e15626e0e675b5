"""What the pages call settings, on their fields and in the messages that mention them."""

from collections.abc import Sequence

from agmodel.messages import Message, Setting

LABELS = {"source_tokens": "Split sources into", "target_tokens": "Split targets into"}
GUIDANCE = {
    "auto": "From the file, or else learned",
    "given": "From the file",
    "learn": "Learned from the pairs",
    "diagonal": "Diagonal",
}


def label(setting: str) -> str:
    """Return the label of a setting's field."""
    return LABELS.get(setting) or setting.replace("_", " ").capitalize()


def without_flags(text: object) -> str:
    """Return a note or an error with the labels of fields, where the command line has flags."""
    message = getattr(text, "message", text)  # an InputError's
    return message.worded(_as_fields) if isinstance(message, Message) else str(text)


def _as_fields(settings: Sequence[Setting]) -> str:
    fields = []
    for setting in settings:
        # The pages have a field for each side, and none for both.
        names = list(LABELS) if setting.name == "tokens" else [setting.name]
        fields += [_as_field(name, str(setting.value)) for name in names]
    return " and ".join(fields)


def _as_field(setting: str, value: str) -> str:
    if setting == "guidance":
        value = GUIDANCE.get(value, value)
    elif setting.endswith("_tokens"):
        value = value.capitalize()
    field = f"“{label(setting)}”"
    return f"{field} set to {value}" if value else field
