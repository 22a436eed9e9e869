"""Figures, itemsets and rules as people read them."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from rulebase.render.terminal.layout import ARROW

_SHARES = frozenset({"support", "confidence", "confidence_floor", "antecedent_support", "consequent_support"})
# Nobody reads more items on a screen. Files get them all.
_LONGEST_SIDE = 100
# Which items need quotes to stay distinct when they are written in a row.
# Valid for both `re` and Polars. A leading = is here because a spreadsheet takes {=...} for an array formula.
NEEDS_QUOTES = r'[,;"{}→\r\n]|^[\s=]|\s$'
_needs_quotes = re.compile(NEEDS_QUOTES).search


def figure(measure: str, value: float | None) -> str:
    if value is None:
        return "undefined"
    if math.isinf(value):
        return "infinite"
    if measure in _SHARES:
        return percent(value)
    if measure == "improvement":
        return f"{value:+.1%}"
    if measure.startswith("p_"):
        return f"{value:.2g}" if value > 1e-300 else "<1e-300"
    if isinstance(value, int) or abs(value) >= (10 if measure in ("worth", "expected") else 1000):
        return f"{value:,.0f}"
    return f"{value:.2f}" if abs(value) >= 0.1 or not value else f"{value:#.2g}"


def percent(share: float) -> str:
    """Only an exact rule shows 100%, and only what never occurs shows 0%."""
    if share in (0, 1):
        return f"{share:.0%}"
    if share >= 0.01:
        return f"{min(share, 0.999):.1%}"
    return f"{share:.{1 - math.floor(math.log10(100 * share))}%}"


def step(before: str, after: str) -> str:
    return after if before == after else f"{before} → {after}"


def item(label: object) -> str:
    text = str(label)
    return '"' + text.replace('"', '""') + '"' if _needs_quotes(text) else text


def itemset(labels: Sequence[object], most: int | None = None) -> list[str]:
    shown = labels[:most]
    more = [f"and {len(labels) - len(shown):,} more"] if len(shown) < len(labels) else []
    return [*(f"{item(label)}," for label in shown[:-1]), item(shown[-1]) if shown else "{}", *more]


def rule(row: Mapping[str, Any]) -> list[str]:
    first, *rest = itemset(row["consequent"], _LONGEST_SIDE)
    return [*itemset(row["antecedent"], _LONGEST_SIDE), ARROW + first, *rest]
