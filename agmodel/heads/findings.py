"""What a ranking of heads says, in words."""

import numpy as np
import pandas as pd

from agmodel.charts.head_grid import name
from agmodel.charts.text import visible
from agmodel.links import Heads

NOTHING, LITTLE = 0.02, 0.1  # what a change counts as, below these shares of the probability
LOOKS_RIGHT = 0.7  # of agreement or, without guidance, of tracking
LOOKS_AT = 0.2  # the same for a token that is copied, which no head was told to look at
LONGEST_QUOTE = 24  # characters

MATTERS, SLIGHT, SPARE, HINDERS = "matters", "changes little", "changes nothing", "hinders"
LOOKING_RIGHT = {"agreement": "looks right", "tracking": "tracks"}  # by the column that shows it


def looks_by(table: pd.DataFrame) -> str:
    """Return the column that ranks heads by where they look."""
    return "agreement" if table.agreement.notna().any() else "tracking"


def judged(table: pd.DataFrame) -> pd.DataFrame:
    """Add each head's `effect`, and whether it `misleads`: it looks right, yet does not matter."""
    # Rounded as they are shown.
    fall = table.fall.round(2)
    looks = table[looks_by(table)].round(2)
    cases = [fall >= LITTLE, fall >= NOTHING, fall > -NOTHING]
    effect = np.select(cases, [MATTERS, SLIGHT, SPARE], HINDERS)
    enough = LOOKS_AT if table.copied.any() else LOOKS_RIGHT
    return table.assign(effect=effect, misleads=(looks >= enough) & (effect != MATTERS))


def carriers(table: pd.DataFrame) -> Heads:
    """Return the heads that look at the token that is copied, and do not work against it."""
    found = table[table.copied & (table.agreement >= LOOKS_AT) & (table.effect != HINDERS)]
    return sorted(zip(found.layer, found["head"], strict=True))


def highest_first(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """Sort by a column. Heads that are shown to look equally right go by name."""
    scores = table.fall if by == "fall" else table[by].round(2)
    return table.iloc[np.lexsort([table["head"], table.layer, -scores])]


def verdicts(table: pd.DataFrame) -> pd.Series:
    """Return a few words on each head."""
    looking = "looks at it" if table.copied.any() else LOOKING_RIGHT[looks_by(table)]
    return table.effect.mask(table.misleads, f"{looking}, " + table.effect).str.capitalize()


def finding(table: pd.DataFrame) -> str:
    """Return what a ranking says, from its own rows."""
    top, bottom = table.iloc[0], table.iloc[-1]
    aim = _target_in_words(table)
    intact = as_percent(top.probability)

    def change(fall: float) -> str:
        return f"from {intact} to {as_percent(top.probability * (1 - fall))}"

    first = name(top.layer, top["head"])
    effect = f"takes the probability of {aim} {change(top.fall)}"
    if top.effect == MATTERS:
        sentences = [f"Head {first} matters most: making it uniform {effect}."]
    elif top.effect == SLIGHT:
        sentences = [f"No head matters much alone: at most, making {first} uniform {effect}."]
    else:
        sentences = [f"No head alone holds up the probability of {aim}, which is {intact}."]
    layer = table.nlargest(1, "layer_fall").iloc[0]
    if layer.layer_fall >= max(top.fall, 0) + LITTLE:
        sentences.append(
            f"Making all of layer {layer.layer} uniform takes it {change(layer.layer_fall)}."
        )
    if bottom.effect == HINDERS:
        looks = top.copied and bottom.misleads
        how = f"looks at {aim} in the input, but hinders it" if looks else f"hinders {aim}"
        sentences.append(
            f"Head {name(bottom.layer, bottom['head'])} {how}: making it uniform raises "
            f"the probability {change(bottom.fall)}."
        )
    return " ".join(sentences)


def method_note(table: pd.DataFrame) -> str:
    """Return what a ranking is based on."""
    top = table.iloc[0]
    if looks_by(table) == "tracking":
        note = (
            "There is no guidance to agree with, so heads are ranked by tracking: how much of "
            "their attention moves between steps. A head that rests on a prompt has little."
        )
    elif top.copied:
        note = "The output stands in the input, so heads are ranked by how much they look at it."
    else:
        links = "links that were inferred, and may be wrong" if top.inferred else "the guidance"
        note = f"Agreement is the share of a head's attention that lies on {links}."
    if top.own_output:
        note += " Your output, or else the model's own output, stands in for the answer."
    return note


def titles(table: pd.DataFrame) -> dict[str, str]:
    """Return the titles of the two rankings, by the column that each follows."""
    top = table.iloc[0]
    by = looks_by(table)
    if by == "tracking":
        looking = "Tracking of the input"
    elif top.copied:
        looking = f"Attention on {_target_in_words(table)} in the input"
    else:
        looking = "Agreement with " + ("inferred links" if top.inferred else "the guidance")
    return {by: looking, "fall": f"Fall in the probability of {_target_in_words(table)}"}


def as_percent(probability: float) -> str:
    """Return a probability as text, with two digits when it is small, so that a change shows."""
    percent = 100 * probability
    if percent < 0.0001:
        return "under 0.0001%"
    return f"{percent:.1f}%" if percent >= 1 else f"{percent:.2g}%"


def _target_in_words(table: pd.DataFrame) -> str:
    """Return the words for what the heads are ranked for."""
    top = table.iloc[0]
    if not top.own_output:
        return "the answer"
    return f"“{visible(top.output)}”" if 0 < len(top.output) <= LONGEST_QUOTE else "the output"
