"""Where the dots of a textbook diagram stand, in pixels from the top left.

Graphviz orders each level so that few lines cross, but counts on bending them. Ours are straight, and one that
passes through a dot would state an order that is not there. So the dots are then nudged until the lines are clear.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Floats, Ints
from rulebase.render.diagrams.drawing import Drawing, dot_graph, laid_out

# A line should pass no nearer to a dot than this, and it is worth a detour of _DETOUR pixels to see to that.
_CLEARANCE, _DETOUR = 16, 600
# A line through a label is only untidy.
_LABEL_DETOUR = 70
_GAP_ACROSS, _GAP_DOWN = 26, 44
# A diagram is stretched to be at most this many times as wide as high, since flat lines are hard to follow.
_FLATTEST = 1.7
_SWEEPS = 12
_NUDGES = np.array([0, *(sign * pixels for pixels in (3, 8, 16, 28, 48, 90, 180) for sign in (-1, 1))])
_POINTS_AN_INCH = 72


class Room(NamedTuple):
    """What a dot takes up with its labels, which are centred on it."""

    width: float
    above: float
    below: float


class Point(NamedTuple):
    x: float
    y: float


def placed(drawing: Drawing, rooms: Mapping[int, Room]) -> dict[int, Point]:
    if not drawing.nodes:
        return {}
    place_of = {node.id: place for place, node in enumerate(drawing.nodes)}
    ends = np.array([[place_of[id_] for id_ in edge] for edge in drawing.edges], np.int64).reshape(-1, 2)
    levels = np.array([node.level for node in drawing.nodes])
    widths, above, below = np.array([rooms[node.id] for node in drawing.nodes], float).T
    x = _first_guess(levels, ends, widths)
    y = _heights(levels, above, below, float(np.ptp(x)))
    positions = _Positions(x, y, widths, ends)
    for _ in range(_SWEEPS):
        if not sum(positions.nudge(dot) for dot in range(len(x))):
            break
    x -= (x - widths / 2).min()
    return {node.id: Point(round(x[i], 1), round(y[i], 1)) for i, node in enumerate(drawing.nodes)}


def _first_guess(levels: Ints, ends: Ints, widths: Floats) -> Floats:
    dot = dot_graph(
        [
            f"graph [nodesep={_GAP_ACROSS / _POINTS_AN_INCH}, splines=none, nslimit=20, mclimit=4]",
            'node [shape=box, label="", fixedsize=true]',
            *(f"{i} [width={width / _POINTS_AN_INCH:.3f}]" for i, width in enumerate(widths)),
            *(f"{parent} -> {child} [minlen={levels[child] - levels[parent]}]" for parent, child in ends),
        ]
    )
    records = (line.split() for line in laid_out(dot, "plain").splitlines())
    inches = {int(record[1]): float(record[2]) for record in records if record[0] == "node"}
    x = np.array([inches[i] for i in range(len(levels))]) * _POINTS_AN_INCH
    # Graphviz leaves a lane for each long line, which straight lines do not use: close the levels up.
    order = np.argsort(x, kind="stable")
    in_level = [order[levels[order] == level] for level in range(levels.max() + 1)]
    widest = max((widths[dots] + _GAP_ACROSS).sum() for dots in in_level)
    for dots in in_level:
        shares = widths[dots] + _GAP_ACROSS
        shares += (widest - shares.sum()) / (len(dots) + 1)
        x[dots] = shares.cumsum() - shares / 2 - shares.sum() / 2
    return np.asarray(x)


def _heights(levels: Ints, above: Floats, below: Floats, width: float) -> Floats:
    tops, bottoms = (np.array([side[levels == i].max() for i in range(levels.max() + 1)]) for side in (above, below))
    steps = np.maximum(bottoms[:-1] + tops[1:] + _GAP_DOWN, width / _FLATTEST / len(tops))
    heights: Floats = (tops[0] + np.append(0, steps.cumsum()))[levels]
    return heights


class _Positions(NamedTuple):
    """`ends` has the parent and the child of each line."""

    x: Floats
    y: Floats
    widths: Floats
    ends: Ints

    def nudge(self, dot: int) -> bool:
        """Move a dot to the best free place nearby on its level, and say whether it moved."""
        beside = (self.y == self.y[dot]) & (np.arange(len(self.x)) != dot)
        tries = self.x[dot] + _NUDGES
        needed = (self.widths[beside] + self.widths[dot] + _GAP_ACROSS) / 2
        tries = tries[(np.abs(tries[:, None] - self.x[beside]) >= needed).all(axis=1) | (_NUDGES == 0)]
        xs = np.tile(self.x, (len(tries), 1))
        xs[:, dot] = tries
        own = self.ends[(self.ends == dot).any(axis=1)]
        # The pull of its lines keeps a dot among its neighbours.
        cost = ((xs[:, own[:, 0]] - xs[:, own[:, 1]]) ** 2).sum(axis=1) / max(len(own), 1)
        cost += self._clashes(xs, own, np.arange(len(self.x))) + self._clashes(xs, self.ends, np.array([dot]))
        self.x[dot] = tries[cost.argmin()]
        return bool(cost.argmin())

    def _clashes(self, xs: Floats, ends: Ints, dots: Ints) -> Floats:
        """For each row of positions, the cost of these lines passing these dots and their labels."""
        line, dot = np.nonzero((self.y[ends[:, :1]] < self.y[dots]) & (self.y[dots] < self.y[ends[:, 1:]]))
        top, bottom, dot = ends[line, 0], ends[line, 1], dots[dot]
        slope = (xs[:, bottom] - xs[:, top]) / (self.y[bottom] - self.y[top])
        across = np.abs(xs[:, top] + slope * (self.y[dot] - self.y[top]) - xs[:, dot])
        nearness = np.maximum(1 - across / np.hypot(1, slope) / _CLEARANCE, 0)
        costs: Floats = ((_DETOUR * nearness) ** 2 + _LABEL_DETOUR**2 * (across < self.widths[dot] / 2)).sum(axis=1)
        return costs
