"""The program that turns charts into pictures, with its input and output pickled.

It has a process of its own because its JavaScript engine aborts where memory is limited, as under
`ulimit -v`. It imports nothing of agmodel, so that it starts quickly.
"""

import pickle
import sys
from typing import Any

import vl_convert

PNG_SCALE = 3  # pixels to a point
LONGEST_PNG = 8000  # pixels; a larger picture gets fewer of them to a point


def picture(chart: dict[str, Any], suffix: str) -> bytes:
    """Return a Vega-Lite chart as "svg", "png" or "pdf"."""
    if suffix == "svg":
        return vl_convert.vegalite_to_svg(chart).encode()
    if suffix == "png":
        sides = [chart.get("width"), chart.get("height")]  # one may be given by its step
        longest_side = max((side for side in sides if isinstance(side, int | float)), default=1)
        return vl_convert.vegalite_to_png(chart, scale=min(PNG_SCALE, LONGEST_PNG / longest_side))
    return vl_convert.vegalite_to_pdf(chart)


if __name__ == "__main__":
    wanted = pickle.load(sys.stdin.buffer)
    pictures = [picture(chart, suffix) for chart, suffix in wanted]
    pickle.dump(pictures, sys.stdout.buffer)
