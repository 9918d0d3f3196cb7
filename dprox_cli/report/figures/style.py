"""One colour for each method. Its variants differ in shade, dashes and marker, so they survive grey print."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_hex, to_rgb

# From Okabe and Ito's palette for colour-blind readers.
COLOURS = {"dspl": "#0072b2", "dsgd": "#d55e00", "dsepl": "#009e73", "dsegd": "#cc79a7"}
GREY = "#555555"
DASHES = ("-", "--", ":", "-.")
MARKERS = "soD^v<>p"
SETTINGS: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.min_exponent": 3,  # 0.2 and 20 on logarithmic axes, not 2 x 10^-1
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.6,
    "figure.constrained_layout.w_pad": 0.08,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.handlelength": 3,
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "dprox",  # the same figure gives the same bytes
}


class Style(NamedTuple):
    color: str
    linestyle: str
    marker: str


def colour_of(method: str) -> str:
    return COLOURS.get(method, GREY)


def styles(lines: Sequence[tuple[Any, ...]]) -> dict[tuple[Any, ...], Style]:
    """For lines named by a method followed by other values, in order."""
    variants: dict[str, list[tuple[Any, ...]]] = {}
    for line in lines:
        variants.setdefault(line[0], []).append(line)
    settings = list({line[1:]: None for line in lines})
    looks = {}
    for m, (method, own) in enumerate(variants.items()):
        for k, line in enumerate(own):
            # While dashes suffice, each means the same setting for every method.
            dashes = DASHES[settings.index(line[1:]) if len(settings) <= len(DASHES) else k % len(DASHES)]
            marker = MARKERS[(m + k * len(variants)) % len(MARKERS)]
            looks[line] = Style(_shade(colour_of(method), k, len(own)), dashes, marker)
    return looks


def _shade(colour: str, rank: int, count: int) -> str:
    """From light to dark, once dashes alone no longer tell the variants apart."""
    if count <= len(DASHES):
        return colour
    shift = rank / (count - 1) - 0.5
    rgb = np.array(to_rgb(colour))
    return to_hex(tuple(rgb + abs(shift) * ((shift < 0) - rgb)))
