"""Short views of a model and a change."""

from rulebase.api.change import Change
from rulebase.api.display import as_html, as_text
from rulebase.api.model import Model
from rulebase.render.changes import change_summary
from rulebase.render.page.templates import filled
from rulebase.render.summary import model_summary

_ROWS = 5


@as_html.register
def model_html(model: Model) -> str:
    model = model.copy()  # Another thread may update the original between two listings.
    return filled("notebook_model.html", summary=model_summary(model, _ROWS))


@as_html.register
def change_html(change: Change) -> str:
    return filled("notebook_change.html", change=change_summary(change, _ROWS))


@as_text.register
def change_text(change: Change) -> str:
    summary = change_summary(change, _ROWS)
    exact = summary.exact.sentences if summary.exact else []
    return " ".join(filter(None, [*summary.sentences, summary.verdict, *exact]))
