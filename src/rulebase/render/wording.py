"""Names and figures as the page, the diagrams and the notebook views write them."""

import re
from collections.abc import Sequence

from rulebase.items import Label

# Controls, line separators, marks that reorder the text around them, and what XML cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(name: Label) -> str:
    """A name with each unprintable character written as its escape, such as \\x1b."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(name))


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def percent(share: float | None) -> str:
    """100% and 0% are kept for shares that are exactly so."""
    if share is None:
        return "–"
    if 0.999 < share < 1:
        return ">99.9%"
    return "<0.01%" if 0 < share < 0.0001 else f"{round(100 * share, 1 if share >= 0.01 else 2):g}%"


def ratio(value: float | None) -> str:
    return "–" if value is None else f"{value:,.{2 if value < 10 else 1}f}"


def first_few(texts: Sequence[str], n: int, total: int | None = None) -> list[str]:
    """The first `n` texts, then how many of the total are left out."""
    rest = (len(texts) if total is None else total) - len(texts[:n])
    return [*texts[:n], f"and {rest:,} more"] if rest else list(texts)
