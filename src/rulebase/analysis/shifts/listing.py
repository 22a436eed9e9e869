"""The shifts of an add, between two sets of transactions, or between each segment and the others, as a frame."""

from dataclasses import replace

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints, Ragged, offsets_of
from rulebase.analysis.shifts.folding import Folded, Repeats
from rulebase.analysis.shifts.lines import ITEM_COLUMNS, as_rules, by_family, lines_of, ranked
from rulebase.analysis.shifts.news import news
from rulebase.analysis.shifts.samples import Sample
from rulebase.analysis.shifts.search import Search
from rulebase.analysis.shifts.timeline import WEEK, Timeline, has_weeks, latest_beside, timeline_of, usual_strata
from rulebase.data.items import Vocabulary
from rulebase.data.transactions import Transactions, join
from rulebase.rules.conditions import Conditions
from rulebase.rules.frames import code_columns
from rulebase.rules.groups import groups_of, variables_of
from rulebase.rules.query import Query
from rulebase.rules.rules import Rules
from rulebase.state.history import History
from rulebase.state.snapshot import Settings

# Tables by period are held for so many segments at a time.
_SEGMENTS_AT_ONCE = 500
_PLACE_KINDS = {
    **dict.fromkeys(("appeared", "fall ended"), "place opened"),
    **dict.fromkeys(("vanished", "rise ended"), "place stopped"),
}
_WORKING_COLUMNS = ("rises", "segment", "first", "start", "stop", "last", "value_before")


class ShiftSearch:
    """A query for shifts among these items, or between their groups. Making one checks the query, at little cost."""

    def __init__(self, items: Vocabulary, settings: Settings, query: Query) -> None:
        self._labels, self._groups = items.labels, groups_of(items) if query.between_groups else None
        self.vocabulary = Vocabulary(pl.Series(self._groups.names)) if self._groups else items
        self.is_between_groups = query.between_groups
        self.alpha, self.conditions = query.alpha, query.conditions(self.vocabulary, settings)

    def _as_asked(self, sample: Sample) -> Sample:
        rows = sample.rows.recoded(self.vocabulary.labels, self._groups.number_of) if self._groups else sample.rows
        return replace(sample, rows=rows, is_table=self.vocabulary.is_table, by_size=not self.vocabulary.scaled)

    def between(self, before: Transactions, after: Transactions, *, is_later: bool = False) -> pl.DataFrame:
        """`is_later` says that the rows after follow on from those before, in the same places."""
        rows = join([before, after], self._labels)
        strata = usual_strata(rows, before.n) if is_later else None
        sample = self._as_asked(Sample(rows, np.array([0, before.n, rows.n]), strata))
        stretches = np.array([[0], [1], [2], [2]])[:, : int(before.n > 0 < after.n)]
        return self._frame(self._of_segments(sample, stretches, 1))

    def between_segments(self, rows: Transactions, segments: pl.Series) -> pl.DataFrame:
        """The shifts from the others to each `group`. Rows with no value are only ever others."""
        numbers, values = segments.rank("dense").fill_null(0).to_numpy(), segments.drop_nulls().unique().sort()
        rows, cuts = rows.take(np.argsort(numbers, kind="stable")), offsets_of(np.bincount(numbers))[1:]
        whole, frames = self._as_asked(Sample(rows, cuts)), []
        for start in range(0, len(values), _SEGMENTS_AT_ONCE):
            sample = replace(whole, cuts=np.r_[0, cuts[start : start + _SEGMENTS_AT_ONCE + 1], rows.n])
            own = np.arange(1, sample.n_periods - 1)
            lines = self._of_segments(
                sample, np.array([0 * own, own, own + 1, 0 * own + sample.n_periods]), len(values)
            )
            frames.append(lines.with_columns(group=values[start + lines["segment"]]))
        return self._frame(pl.concat(frames))

    def _of_segments(self, sample: Sample, stretches: Ints, n_segments: int) -> pl.DataFrame:
        search = Search(sample, stretches, n_segments, self.alpha)
        found = search.items(), search.links(np.arange(stretches.shape[1]), self.conditions)
        items, links = (each.with_columns(segment=each["number"].astype(np.int64)) for each in found)
        return _dated(self._lines(sample, items, links), None)

    def of_add(self, held: History, come: Transactions) -> pl.DataFrame:
        """With no rows that `come`, the shifts of the last add of the held ones. A late add has no look back."""
        if (timeline := timeline_of(held, come, self._labels)) is None:
            return self.between(latest_beside(held, come), come)
        timeline = timeline._replace(sample=self._as_asked(timeline.sample))
        search, asked = _search_in(timeline, self.alpha), np.flatnonzero(timeline.has_links)
        links = search.links(asked[timeline.adds[asked] == len(timeline.ends) - 1], self.conditions, asked)
        lines = self._lines(timeline.sample, news(timeline, search.items()), news(timeline, links))
        return self._frame(_dated(lines, timeline), self._places(timeline))

    def _lines(self, sample: Sample, items: Rules, links: Rules) -> pl.DataFrame:
        repeats = Repeats(sample, variables_of(self.vocabulary), self.alpha)
        folded_links = repeats.links(as_rules(sample, links, self.conditions))
        folded_items = repeats.items(as_rules(sample, items, self.conditions), folded_links)
        item_lines = by_family(sample, lines_of(sample, folded_items), self.vocabulary)
        return pl.concat([item_lines, lines_of(sample, folded_links)])

    def _places(self, timeline: Timeline) -> pl.DataFrame | None:
        """Those that opened or stopped. Each is searched for as an item that all its transactions hold."""
        rows, within = timeline.sample.rows, timeline.sample.rows["within"]
        start = timeline.sample.cuts[timeline.start]
        if (
            self.conditions.require_items
            or timeline.days is None
            or not (within[:start].count() and within[start:].count())
        ):
            return None
        places = Transactions.from_cells(np.ones(rows.n, np.int64), within)
        places = places.with_columns(**{name: rows[name] for name in ("customer", "weight", "time")})
        timeline = timeline._replace(sample=Sample(places, timeline.sample.cuts, usual_strata(places, start)))
        shifts = _search_in(timeline, self.alpha, len(rows.labels)).items(on_one_side=True)
        # A store's file of the last day may be yet to come.
        is_one_day = timeline.steps[shifts["stretch"][1]] == timeline.steps[shifts["stretch"][2] - 1]
        shifts = news(timeline, shifts.at(shifts["rises"] | ~is_one_day))
        rules = as_rules(timeline.sample, shifts, Conditions(len(places.labels), limit=0))
        lines = lines_of(timeline.sample, Folded.of(rules.at(rules.both_count.min(axis=0) == 0)))
        lines = _dated(lines.with_columns(pl.col("kind").replace(_PLACE_KINDS)), timeline)
        return lines.with_columns(
            place=places.labels[lines["consequent"].list.first()], consequent=pl.col("antecedent")
        )

    def _frame(self, lines: pl.DataFrame, places: pl.DataFrame | None = None) -> pl.DataFrame:
        """`p_chance` is a log until here, which keeps the order of values that underflow."""
        lines = ranked(lines).with_columns(place=pl.lit(None, pl.String))
        if places is not None:
            lines = pl.concat([ranked(places), lines]).sort("ongoing", maintain_order=True)
        sets = {name: _as_ragged(lines[name]) for name in ITEM_COLUMNS}
        return lines.drop(_WORKING_COLUMNS).with_columns(
            pl.col("p_chance").exp(),
            **{name: self.vocabulary.column(each) for name, each in sets.items()},
            **code_columns(self.vocabulary, **{f"{name}_codes": each for name, each in sets.items()}),
        )


def _as_ragged(lists: pl.Series) -> Ragged:
    codes = lists.explode(empty_as_null=False, keep_nulls=False).to_numpy()
    return Ragged(offsets_of(lists.list.len().to_numpy()), codes.astype(np.int32))


def _search_in(timeline: Timeline, alpha: float, n_alike: int = 1) -> Search:
    """Each add has the whole error rate, for all its stretches."""
    return Search(timeline.sample, timeline.stretches, n_alike * np.bincount(timeline.adds)[timeline.adds], alpha)


def _dated(lines: pl.DataFrame, timeline: Timeline | None) -> pl.DataFrame:
    """With the first day of each shift, its number of trading days, and the money of a week before it."""
    if timeline is None or timeline.days is None:
        return lines.with_columns(
            since=pl.lit(None, pl.Date), days=pl.lit(None, pl.Int64), usual_week=pl.lit(None, pl.Float64)
        )
    since, start = timeline.days[lines["start"]], lines["start"].to_numpy()
    weeks = (since - timeline.days[lines["first"]]).dt.total_days() / WEEK
    usual_week = pl.when((weeks >= 1) & has_weeks(timeline.days)).then(pl.col("value_before") / weeks)
    return lines.with_columns(since=since, days=timeline.steps[-1] - timeline.steps[start] + 1, usual_week=usual_week)
