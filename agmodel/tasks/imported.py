"""What an imported model does as it was published. There are no rows, and so no known answers."""

from agmodel.tasks.base import Task


class Imported(Task):
    title = "Imported"
    summary = "Write what the published model writes."
    hint = "Type the text as the model expects it, with its prompt if it needs one."
