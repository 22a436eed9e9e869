"""What is news in an add: the shifts that began or ended, and not those that an earlier add showed.

The earlier adds are judged again, in order, so the news follows from the model's rows alone.
"""

import numpy as np

from rulebase._core.arrays import Flags, Floats, Indices, Ints
from rulebase._core.itemsets import each_left_out
from rulebase._core.table import distinct_sets
from rulebase.analysis.shifts.testing import log_p_of_shares, tested, unshifted
from rulebase.analysis.shifts.timeline import TOGETHER, WEEK, Timeline
from rulebase.rules.ranking import best_of_each
from rulebase.rules.rules import Rules

# Only a shift that was found can end, so the tests on its further course need no correction for the search.
_LOG_LEVEL = np.log(0.0001)
# An item often sells out in the middle of a day, so a stop is the reading unless another is this much likelier.
_LOG_ODDS_OF_A_STOP = np.log(20)
_STEPS_OF_AN_END = (1, 3, 6)
# An end is judged within so many last steps. The date of an older beginning varies with the adds that are remembered,
# and two nights that disagreed on an end could each leave it to the other.
_STEPS_OF_A_LEVEL = 24


def _within(running: Indices | Floats, sets: Indices, *ranges: Ints) -> Floats:
    """Sums as [range, itemset]. A range is a start and a stop."""
    return np.array([running[stop, sets] - running[start, sets] for start, stop in ranges], np.float64)


class _Episodes:
    """For each itemset the shift that it is in, or was in last. Itemsets go by their numbers in `sets`.

    An episode has the `opener` among the shifts. What was `usual` is a range of periods, and its last `turn` is the
    period in which it began or, if it is no longer open, ended. Tables of running sums are [period, itemset].
    """

    def __init__(self, timeline: Timeline, shifts: Rules) -> None:
        self._steps, self._weekdays, self._shifts = timeline.steps, timeline.weekdays, shifts
        self.sets, self.set_of = distinct_sets(shifts.itemsets())
        self._counts = timeline.sample.running_counts(self.sets)
        lefts = timeline.sample.running_counts(each_left_out(self.sets))
        self._trials = lefts[:, best_of_each(self.sets.owners(), lefts[-1])].astype(np.float64)
        self._by_weekday = self._trials.copy()
        self.opener, self.turn = np.full(self.sets.n, -1), np.zeros(self.sets.n, np.int64)
        self.is_news = np.zeros(shifts.n, np.bool_)
        self.usual, self.is_open = np.zeros((2, self.sets.n), np.int64), np.zeros(self.sets.n, np.bool_)

    def _differs(self, sets: Indices, earlier: Ints, later: Ints, rises: Flags) -> Flags:
        """Whether the share moved that way from one range of periods to another, with or without their weekdays."""
        counts, *trials = (
            _within(each, sets, earlier, later) for each in (self._counts, self._trials, self._by_weekday)
        )
        return np.asarray(np.maximum(*(log_p_of_shares(counts, each, rises) for each in trials)) <= _LOG_LEVEL)

    def beginnings(self, shifts: Indices, earliest: Ints | int) -> Ints:
        """The period from which each shift is likeliest to date."""
        sets, (first, _, stop, _) = self.set_of[shifts], self._shifts["stretch"][:, shifts]
        counts, trials = (
            np.array([each[:, sets] - each[first, sets], each[stop, sets] - each[:, sets]])
            for each in (self._counts, self._trials)
        )
        shares = counts.clip(0) / trials.clip(1)
        likelihood = (counts * np.log(shares, out=np.zeros(shares.shape), where=shares > 0)).sum(axis=0)
        likelihood += _LOG_ODDS_OF_A_STOP * (counts[1] == 0) * (self.sets.lengths[sets] == 1)
        periods = np.arange(len(likelihood))[:, None]
        is_possible = (periods > first) & (periods >= earliest) & (periods < stop)
        agrees = (shares[1] > shares[0]) == self._shifts["rises"][shifts]
        return np.asarray(np.where(is_possible & agrees, likelihood, -np.inf).argmax(axis=0))

    def _open(self, shifts: Indices) -> None:
        sets = self.set_of[shifts]
        self.turn[sets] = self.beginnings(shifts, self.turn[sets])
        self.usual[:, sets] = self._shifts["stretch"][0, shifts], self.turn[sets]
        self.opener[sets], self.is_open[sets] = shifts, True
        # No rise ends on a weekday on which the itemset was always rare.
        periods, weekdays = np.arange(len(self._weekdays))[:, None], self._weekdays
        is_usual = (self.usual[0, sets] <= periods) & (periods < self.usual[1, sets])
        counts, trials = (np.diff(each[:, sets], axis=0) for each in (self._counts, self._trials))
        usual_counts, usual_trials = (
            np.array([(each * is_usual)[weekdays == day].sum(axis=0) for day in range(WEEK)])
            for each in (counts, trials)
        )
        share = usual_counts.sum(axis=0) / usual_trials.sum(axis=0).clip(1)
        factors = ((usual_counts + 1) / (usual_trials * share + 1))[weekdays]
        self._by_weekday[1:, sets] = (trials * factors).cumsum(axis=0)

    def _close_the_faded(self, stop: int) -> None:
        """Those whose last steps differ from their shift, and are nearer to what was usual."""
        steps = self._steps
        for n_steps in _STEPS_OF_AN_END:
            start = steps.searchsorted(steps[stop - 1] - n_steps + 1)
            sets = np.flatnonzero(self.is_open & (self.turn < start))
            starts, stops = np.full((2, len(sets)), [[start], [stop]])
            firsts = self.turn[sets].clip(steps.searchsorted(steps[stop - 1] - _STEPS_OF_A_LEVEL + 1))
            ranges = self.usual[:, sets], np.array([firsts, starts]), np.array([starts, stops])
            usual, shifted, lately = _within(self._counts, sets, *ranges) / _within(self._trials, sets, *ranges).clip(1)
            differs = self._differs(sets, *ranges[1:], ~self._shifts["rises"][self.opener[sets]])
            faded = sets[differs & (np.abs(lately - usual) < np.abs(lately - shifted))]
            self.is_open[faded], self.turn[faded] = False, start

    def advance(self, own: Indices, stop: int) -> Indices:
        """Take in one add's shifts, and give the surest of each itemset that is in an open episode."""
        sets, rises, stretches = self.set_of[own], self._shifts["rises"][own], self._shifts["stretch"][:, own]
        was_open = self.is_open[sets]
        is_reverse = (self.opener[sets] >= 0) & (rises != self._shifts["rises"][self.opener[sets]])
        # A reverse to what was usual is an end, and no shift of its own.
        is_return = is_reverse & ~self._differs(sets, self.usual[:, sets], stretches[1:3], rises)
        self._close_the_faded(stop)
        ends = is_return & self.is_open[sets] & (stretches[1] > self.turn[sets])
        self.is_open[sets[ends]], self.turn[sets[ends]] = False, self.beginnings(own[ends], self.turn[sets[ends]] + 1)
        goes_on = self.is_open[sets] & ~is_reverse
        # A shift that dates from an earlier end was told with that end, but an item that is gone is always news.
        is_told = is_reverse & ~was_open
        is_told[is_told] = self.beginnings(own[is_told], 0) <= self.turn[sets[is_told]] + TOGETHER
        # A stretch that reaches back over the last turn shows what was before it.
        opens = ~goes_on & (stretches[1] >= self.turn[sets]) & ~(is_return & (is_told | was_open))
        self.is_news[own[opens & ~(is_told & (self._shifts.both_count[1, own] > 0))]] = True
        own, opens = own[opens | goes_on], opens[opens | goes_on]
        best = best_of_each(self.set_of[own], ~opens, self._shifts["log_p"][own])
        self._open(own[best][opens[best]])
        return np.asarray(own[best])


def news(timeline: Timeline, shifts: Rules) -> Rules:
    """The last add's shifts, each in the stretch since it began, from those of all adds. All are items or all links.

    One `has_ended` if it is the end of an earlier shift, whose p-value it has.
    """
    if not shifts.n:
        return shifts
    sample, episodes, adds = timeline.sample, _Episodes(timeline, shifts), timeline.adds[shifts["number"]]
    for add, stop in enumerate(timeline.ends):
        was_open, earlier_turn = episodes.is_open.copy(), episodes.turn.copy()
        shown = episodes.advance(np.flatnonzero(adds == add), stop)
    ended = np.flatnonzero(was_open & ~episodes.is_open)
    ongoing = ~episodes.is_news[shown]
    starts = np.where(ongoing, episodes.beginnings(shown, 0), episodes.turn[episodes.set_of[shown]])
    firsts = np.append(shifts["stretch"][0, shown], earlier_turn[ended])
    starts, found = np.append(starts, episodes.turn[ended]), shifts.at(np.append(shown, episodes.opener[ended]))
    stretches = np.array(np.broadcast_arrays(firsts, starts, stop, stop))
    told = tested(sample, unshifted(sample, found.itemsets(), stretches, log_tests=found["log_tests"]))
    ongoing, has_ended = np.append(ongoing, np.zeros(len(ended), np.bool_)), np.arange(found.n) >= len(shown)
    return told.with_columns(log_p=found["log_p"], log_tests=found["log_tests"], ongoing=ongoing, has_ended=has_ended)
