"""The places where a column of numbers or dates may be cut, each as round as its surroundings allow.

The places do not depend on the outcome, so their number is the number of cuts that a search can try.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebase._core.arrays import Floats, Ints

# Each cut adds to the correction for multiple testing, so small tables get few. 150 are about 1% of the rows apart.
_FEWEST_CUTS, _MOST_CUTS = 30, 150
# Powers of ten up to this are exact as floats, so a round number is the float that its text stands for.
_MOST_DIGITS = 22
_UNITS_OF = {"datetime64": ("Y", "M", "D", "h", "m", "s", "us"), "timedelta64": ("D", "h", "m", "s", "us")}


class Cuts(NamedTuple):
    places: NDArray[Any]
    fineness: Ints  # how many steps less round each is than the roundest, as from 100 to 50 to 10, or years to months


def cuts_of(values: NDArray[Any]) -> Cuts:
    """Rising cuts for floats, datetimes or durations, each with a value below it and a value at or above it."""
    rising = np.sort(values[np.isfinite(values)])
    marks, most = np.unique(rising), min(max(2 * math.isqrt(len(rising)), _FEWEST_CUTS), _MOST_CUTS)
    if len(marks) > most + 1:
        # Closer together in the tails, where rare outcomes lie.
        shares = (1 - np.cos(np.linspace(0, np.pi, most + 1))) / 2
        marks = np.unique(rising[np.rint(shares * (len(rising) - 1)).astype(np.int64)])
    places, steps = (_roundest_times if values.dtype.kind in "Mm" else _roundest_numbers)(marks[:-1], marks[1:])
    return Cuts(places, np.unique(steps, return_inverse=True)[1])


def _roundest_numbers(lows: Floats, highs: Floats) -> Cuts:
    """For each span, a number above its low end and up to its high end that has the fewest digits."""
    cuts, middles, is_open = highs.copy(), lows / 2 + highs / 2, np.ones(len(lows), np.bool_)
    steps = np.zeros(len(lows), np.int64)
    largest = max(np.abs(lows).max(initial=0), np.abs(highs).max(initial=0))
    for power in range(min(math.ceil(math.log10(largest or 1)) + 1, _MOST_DIGITS), -_MOST_DIGITS, -1):
        if not is_open.any():
            break
        for unit in (5, 1):
            up, down = 10.0 ** max(power, 0), 10.0 ** max(-power, 0)
            with np.errstate(over="ignore"):
                nearest = np.floor(middles / (unit * up) * down + 0.5) * unit * up / down
            fits = is_open & (lows < nearest) & (nearest <= highs)
            cuts[fits], is_open = nearest[fits], is_open & ~fits
            steps += is_open
    return Cuts(cuts, steps)


def _roundest_times(lows: NDArray[Any], highs: NDArray[Any]) -> Cuts:
    """For each span, the start of a year within it, or else of a month, a day and so on."""
    cuts, steps = highs, np.zeros(len(lows), np.int64)
    kind = highs.dtype.type.__name__
    for unit in reversed(_UNITS_OF[kind]):
        start = highs.astype(f"{kind}[{unit}]").astype(highs.dtype)
        cuts, steps = np.where(start > lows, start, cuts), steps + (start <= lows)
    return Cuts(cuts, steps)
