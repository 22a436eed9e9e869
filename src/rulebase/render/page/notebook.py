"""Short views of a model and a change. Displaying a value must not raise, so a refusal is shown as a sentence."""

from rulebase._core.errors import StaleChangeError, TooLargeError
from rulebase.api.change import Change
from rulebase.api.display import as_html, as_text
from rulebase.api.model import Model
from rulebase.render.page.summaries import ChangeSummary, change_summary, findings
from rulebase.render.page.templates import filled

_ROWS = 5


@as_html.register
def model_html(model: Model) -> str:
    model = model.copy()  # Another thread may update the original between two listings.
    try:
        strongest = findings(model, _ROWS)
    except TooLargeError:
        strongest = None
    return filled("notebook_model.html", info=model.info(), findings=strongest)


@as_html.register
def change_html(change: Change) -> str:
    return filled("notebook_change.html", change=_summary(change))


@as_text.register
def change_text(change: Change) -> str:
    return " ".join(_summary(change).sentences)


def _summary(change: Change) -> ChangeSummary:
    try:
        return change_summary(change, _ROWS)
    except (StaleChangeError, TooLargeError) as refusal:
        return ChangeSummary([str(refusal)], [], [])
