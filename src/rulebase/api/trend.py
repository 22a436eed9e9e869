"""The frame that `Model.trend` gives."""

import polars as pl

from rulebase.api import display


class Trend(pl.DataFrame):
    """A Polars frame like any other, above which a notebook draws a chart."""

    def _repr_html_(self, *, _from_series: bool = False) -> str:
        return (display.as_html(self) or "") + super()._repr_html_()
