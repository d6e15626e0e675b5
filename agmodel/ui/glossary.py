"""The terms that a visitor may not know, each explained in one place."""

import re

from agmodel.charts.markup import Html, joined, tag

GLOSSARY = {
    "baseline": "A model that learns from the answers alone, and is never told where to look.",
    "paper's baseline": "The unguided network that the paper chose as its best. It has other "
    "sizes than the guided one.",
    "oracle": "Gives a model the right attention as it writes, in place of its own.",
    "seed": "One training run. Another seed starts from other random weights, and may end "
    "elsewhere.",
    "held-out tables": "Test inputs that chain a familiar table with one that training only "
    "showed alone.",
    "held-out inputs": "Test inputs with a familiar pair of tables and a new string.",
    "held-out compositions": "Test inputs that chain two familiar tables in a new pair.",
    "new compositions": "Test inputs that chain two tables that training only showed alone.",
    "validation": "Rows that are kept out of training, and used only to choose when to stop it.",
    "checkpoint": "A model's weights as they were at one step of training.",
    "state swapping": "Our addition to the paper's method. Training often swaps the network's "
    "memory for another's, so that it must rely on what it looks at.",
    "two-part": "A model with one small network that chooses where to look, and another that "
    "writes.",
    "transducer": "A model that moves along the input, and copies or changes it letter by letter.",
    "coverage": "A count of which words a model has read. The model of that name keeps one, and "
    "stops only when nothing is left.",
    "BiLSTM": "A network that reads its input in both directions, and can copy from it.",
    "Gumbel": "A baseline that is made to look at one place at a time, but not told which.",
    "stop token": "The token with which a model ends its output. Without one, it is told how much "
    "to write.",
    "head": "One of several attentions that a Transformer computes at the same step.",
    "link": "Says which input token an output token should look at.",
    "interval": "The range that holds the true figure in 95 of 100 repeats, with other seeds and "
    "test rows.",
}
_MEANINGS = {term.lower(): meaning for term, meaning in GLOSSARY.items()}
_TERM = re.compile(rf"(?<![\w-])((?:{'|'.join(GLOSSARY)})s?\b)", re.IGNORECASE | re.ASCII)


def explained(text: str) -> Html:
    """Return the text as HTML, with the first use of each term marked to show its meaning."""
    unexplained = dict(_MEANINGS)
    parts: list[str] = []
    for part in filter(None, _TERM.split(text)):
        term = part.lower()
        meaning = unexplained.pop(term, "") or unexplained.pop(term.removesuffix("s"), "")
        if meaning:
            parts.append(tag("dfn", part, data_means=meaning, tabindex=0))
        elif part == " ":  # between two terms, and not to be drawn as a token that is a space
            parts.append(Html(" "))
        else:
            parts.append(part)
    return joined(parts)
