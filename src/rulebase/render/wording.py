"""Names and figures as the page, the diagrams and the notebook views write them."""

import re

from rulebase.data.items import Label
from rulebase.render.terminal import words

# Controls, line separators, marks that reorder the text around them, and what XML cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(name: Label) -> str:
    """A name with each unprintable character written as its escape, such as \\x1b."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(name))


def percent(share: float | None) -> str:
    return "–" if share is None else words.percent(share)


def ratio(value: float | None) -> str:
    return "–" if value is None else words.figure("lift", value)
