"""The numbered choice among the readings of a file, at a terminal."""

import sys

from rulebase._core.messages import AmbiguousError, Offer, all_spelt, listing
from rulebase.cli.status import say
from rulebase.render.terminal.layout import BLANK, Row, TextTable, show

_TRANSACTIONS_SHOWN, _ITEMS_SHOWN = 3, 5


def chosen(question: AmbiguousError) -> Offer | None:
    """The offer whose number the user types. An empty answer takes the first, and the end of input none."""
    numbered = {str(number): offer for number, offer in enumerate(question.offers, 1)}
    say(str(question).partition(" Pass one of these:")[0], "bold")
    for number, offer in numbered.items():
        examples = [listing(each, _ITEMS_SHOWN).split(" ") for each in offer.transactions[:_TRANSACTIONS_SHOWN]]
        title = f"{offer.purpose}: {all_spelt(**offer.options)}"
        show([TextTable((), [Row([f"{number}."], title.split(" "), examples)]), BLANK], sys.stderr)
    while True:
        say(f"Which is right? Type a number from 1 to {len(numbered)}, or Ctrl-C to stop. Enter takes 1.", "bold")
        if not (line := sys.stdin.readline()):
            return None
        if (answer := line.strip().rstrip(".") or "1") in numbered:
            return numbered[answer]
