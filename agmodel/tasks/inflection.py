"""Inflecting words, on the files of a SIGMORPHON shared task. It generates no data."""

from agmodel.data.example import Example
from agmodel.tasks.base import Task


class Inflection(Task):
    title = "Inflection"
    summary = "Spell the form of a word that its features ask for."
    hint = "Type a word in its dictionary form, and give its features."
    unit = "letters"
    credit = (
        "The rows are from the CoNLL-SIGMORPHON 2017 shared task (Cotterell et al. 2017), in "
        "all/task1 of github.com/sigmorphon/conll2017."
    )

    def length(self, example: Example) -> int:
        return sum(not self.tokenizer.is_feature(token) for token in example.source)
