"""Short views of a model, a change and a trend."""

import polars as pl

from rulebase.api.change import Change
from rulebase.api.display import as_html, as_text
from rulebase.api.model import Model
from rulebase.api.trend import Trend
from rulebase.render.changes import change_summary
from rulebase.render.page.templates import filled
from rulebase.render.summary import model_summary

_ROWS = 5
_CHARTED = {"period": pl.Date, "count": pl.Int64, "expected": pl.Float64}


@as_html.register
def model_html(model: Model) -> str:
    model = model.copy()  # Another thread may update the original between two listings.
    return filled("notebook.html", view="notebook_model.html", summary=model_summary(model, _ROWS))


@as_html.register
def change_html(change: Change) -> str:
    return filled("notebook.html", view="change.html", change=change_summary(change, _ROWS))


@as_html.register
def trend_html(trend: Trend) -> str | None:
    """A frame that was derived from a trend may lack what a chart needs."""
    if not _CHARTED.items() <= trend.schema.items():
        return None
    bars = trend.select(*_CHARTED).drop_nulls().unique("period").sort("period")
    if bars.height < 2:
        return None
    bars = bars.with_columns(day=(pl.col("period") - pl.col("period").min()).dt.total_days())
    return filled("notebook.html", view="notebook_trend.html", bars=bars.to_dicts(), step=bars["day"].diff().min())


@as_text.register
def change_text(change: Change) -> str:
    summary = change_summary(change, _ROWS)
    exact = summary.exact.sentences if summary.exact else []
    return " ".join(filter(None, [*summary.sentences, summary.verdict, *exact]))
