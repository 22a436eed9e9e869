"""Names and figures as the page, the diagrams and the notebook views write them."""

from rulebase.data.items import Label
from rulebase.render.terminal import words
from rulebase.render.terminal.layout import printable


def visible(name: Label) -> str:
    """A name with each unprintable character written as its escape, such as \\x1b."""
    return printable(str(name))


def percent(share: float | None) -> str:
    return "–" if share is None else words.percent(share)


def ratio(value: float | None) -> str:
    return "–" if value is None else words.figure("lift", value)
