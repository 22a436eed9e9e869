"""The best findings. Once enough are known, the worst of them is the bar for the rest of the search."""

import math
from typing import NamedTuple

import numpy as np

from rulebase._core.messages import LimitExceededError, TooLargeError, spelt
from rulebase._core.sorting import dictionary_ranks
from rulebase._engine import CandidateSets, LengthOutOfReachError, Scope, as_itemsets, candidate_sets
from rulebase.rules.conditions import ANY_LENGTH
from rulebase.rules.figures import best_first, too_large, within_bounds
from rulebase.rules.findings.testing import EmptyCells, SizeClasses, bound_on_pairs, bound_on_twins, significant
from rulebase.rules.groups import Subject, columns_of, null_model_of
from rulebase.rules.improvement import best_shorter
from rulebase.rules.query import Query
from rulebase.rules.ranking import Keys, Ranking, best_of_each, by_counts
from rulebase.rules.rules import Rules
from rulebase.stats.significance import DEFAULT_ALPHA, log_correction, log_fisher_tail

_DEFAULT_MAX_ANTECEDENT = 3
# One transaction alone is an anecdote, whatever its chance.
_LEAST_COUNT = 2
# Itemsets are tested best first, in batches that grow, since the first ones tighten the bar for the others.
_FIRST_BATCH, _GROWTH, _LARGEST_BATCH = 1 << 9, 4, 1 << 15
# More than rounding can put between a log p-value and a bound that is equal to it.
_ROUNDING = 1e-3
# The engine keeps one bit of a word for each item of an itemset. No data has findings nearly that long.
_LONGEST = 60
# The search may always keep this many itemsets, since a lower size limit is meant for the lattice or the listing.
_LEAST_ROOM = 200_000
# For each unit of room, the search may take this many steps, of about a nanosecond, on each length.
_STEPS_PER_ROOM = 5_000
# Keeping an itemset is worth this many steps, so that a quick search is a small one too.
_STEPS_TO_KEEP = 150


class Findings(NamedTuple):
    """Best first. If the search had to stop short, `searched_to` is the longest left side that it covered."""

    rules: Rules
    searched_to: int | None


def search_findings(
    subject: Subject, query: Query, max_steps: float = math.inf, every_direction: bool = False
) -> Findings:
    """The findings for a query, as far as the size guard and `max_steps` let the search go.

    `every_direction` is for a reader that filters them later, and so chooses the rule of each itemset itself.
    """
    search, order = _Search(subject, query, every_direction), query.order()
    try:
        searched_to = search.run(max_steps)
    except LimitExceededError:
        raise _too_many(query.limit(subject.settings)) from None
    rules = search.ranking.best_first()
    if order and order != "p_chance":
        rules = best_first(subject, rules, order, query.top)
    return Findings(rules, searched_to)


def all_findings(subject: Subject, query: Query, every_direction: bool = False) -> Rules:
    """The findings of a search that went to its end, or a refusal."""
    rules, searched_to = search_findings(subject, query, every_direction=every_direction)
    if rules.n > (limit := query.limit(subject.settings)):
        raise _too_many(limit)
    if searched_to is not None:
        raise too_large(
            f"The search for findings with {searched_to + 1} items on the left passes the size limit. "
            f"{spelt('max_antecedent', searched_to)} would fit. So may {spelt('top', 100)}, a higher threshold, "
            "or a filter on the right side."
        )
    return rules


def _too_many(limit: int) -> TooLargeError:
    return too_large(
        f"There are more findings than the limit of {limit:,}. Ask for the best with "
        f"{spelt('top', min(limit, 100))}, or for short ones with {spelt('max_antecedent', 1)}."
    )


def _by_counts_and_items(rules: Rules) -> Keys:
    return [*by_counts(rules), dictionary_ranks(rules.itemsets()), dictionary_ranks(rules.antecedents())]


class _Search:
    """The engine proposes candidate itemsets, and asks `least_count` and `cut` what they must reach."""

    def __init__(self, subject: Subject, query: Query, every_direction: bool) -> None:
        self._subject, self._query, self._every_direction = subject, query, every_direction
        self._conditions = query.conditions(subject.vocabulary, subject.settings)
        # For findings, and for the itemsets that the search goes on from.
        self._room = max(self._conditions.limit, _LEAST_ROOM)
        threshold = subject.settings.threshold
        self._min_count = 0 if threshold.kind == "auto" else threshold.count_for(subject.n)
        self._top, self._log_alpha = query.top if query.order() == "p_chance" else None, math.log(query.alpha)
        self.ranking = Ranking(self._top, _by_counts_and_items, bar=self._log_alpha)
        self._offer(Rules.empty("expected", "log_p_chance").with_columns(right_count=np.zeros(0, np.int64)))

        self._counter, self._null = subject.counter, null_model_of(subject)
        self._sizes = SizeClasses(self._counter, self._null)
        self._cells = EmptyCells(self._counter, columns_of(subject.vocabulary).number_of)
        self._share_out_alpha()

    def _share_out_alpha(self) -> None:
        """Sets the correction for each length, and the best log p-values that items of each count can reach."""
        counts, items, n_alike = np.unique(self._counter.item_counts, return_index=True, return_counts=True)
        usable = counts >= _LEAST_COUNT
        counts, n_from = counts[usable], n_alike[usable][::-1].cumsum()[::-1]
        best_pair = bound_on_twins(items[usable], self._null)
        # Tarone's rule: items too rare ever to pass are not tested, so they need no share of the error rate.
        log_tests = np.log(np.maximum(n_from * (n_from - 1) / 2, 1)) + log_correction(2, 2)
        first = int(np.append(best_pair + log_tests <= math.log(DEFAULT_ALPHA), True).argmax())
        n_tested = int(np.append(n_from, 0)[first])
        self._counts, self._best_pair = counts[first:], best_pair[first:]
        half = np.minimum(self._counts, self._counter.total // 2)
        self._best_longer = log_fisher_tail(half, half, half, self._counter.total)
        least, most = self._conditions.antecedent.min_length, self._conditions.antecedent.max_length
        max_antecedent = max(_DEFAULT_MAX_ANTECEDENT, least) if most == ANY_LENGTH else most
        lengths = np.arange(min(n_tested, max_antecedent + 1, _LONGEST) + 1)
        # A pair is one test, and a longer itemset one for each item that can be on the right.
        self._corrections = log_correction(n_tested, lengths) + np.log(np.where(lengths > 2, lengths, 1))

    def run(self, max_steps: float) -> int | None:
        """The longest left side that was covered, if the search had to stop short."""
        if (longest := len(self._corrections) - 1) < 2:
            return None
        tested, conditions = self._counter.item_counts >= self._counts[0], self._conditions
        left, right = tested & conditions.possible_on_left(), tested & conditions.possible_alone_on_right()
        steps = min(max_steps, _STEPS_PER_ROOM * self._room)
        scope = Scope(left, right, longest, min(self._room, int(steps / _STEPS_TO_KEEP)), steps)
        try:
            for candidates in candidate_sets(self._counter, scope, self):
                self._test(candidates)
        except LengthOutOfReachError as stop:
            return stop.length - 1
        return None

    def cut(self, length: int) -> float:
        """Pairs have a test of their own, and need only attract each other."""
        return -1e-2 if length == 2 else float(self.ranking.bar - self._corrections[length])

    def least_count(self) -> int:
        """A count between those of two items does no better than the higher of them."""
        hopeful = self._best_pair <= self.ranking.bar - self._corrections[2]
        hopeful |= self._best_longer <= self.ranking.bar - self._corrections[3:].min(initial=np.inf)
        first = int(np.append(hopeful, True).argmax())
        return max(int(self._counts[first - 1]) + 1 if first else _LEAST_COUNT, self._min_count)

    def _test(self, candidates: CandidateSets) -> None:
        length = candidates.sets.shape[1]
        correction = float(self._corrections[length])
        best = (bound_on_pairs(candidates, self._null) if length == 2 else candidates.best) + correction
        waiting = np.flatnonzero(best <= self.ranking.bar + _ROUNDING)
        waiting = waiting[self._conditions.possible_wholes(as_itemsets(candidates.sets[waiting]))]
        waiting, batch = waiting[best[waiting].argsort()], _FIRST_BATCH if self._top else _LARGEST_BATCH
        while len(waiting):
            these = candidates.at(waiting[:batch])
            rules = significant(these, self._null, self._sizes, self._cells, self._log_alpha - correction)
            self._offer(self._findings_among(rules.with_columns(log_p_chance=rules["log_p"] + correction), length))
            waiting = waiting[batch:][best[waiting[batch:]] <= self.ranking.bar + _ROUNDING]
            batch = min(batch * _GROWTH, _LARGEST_BATCH)

    def _findings_among(self, rules: Rules, length: int) -> Rules:
        """The filters come before each itemset's rule is chosen, so that they pick its direction."""
        rules = rules.at(rules.both_count * self._counter.total > rules.left_count * rules["right_count"])
        rules = within_bounds(self._subject, self._query, self._conditions.applied(rules))
        if length > 3:
            # The tests compare with the left side less one item. A still shorter one may yet be as good.
            shorter = best_shorter(rules.antecedents(), rules.consequents(), self._counter.count, self._room)
            rules = rules.at(rules.both_count / rules.left_count > shorter)
        if not self._every_direction:
            rules = rules.at(best_of_each(rules.whole, rules.left_count, -rules["right_item"]))
        return rules.detached("right_count", "expected", "log_p_chance")

    def _offer(self, rules: Rules) -> None:
        self.ranking.offer(rules, rules["log_p_chance"])
        if self.ranking.n > self._room:
            raise LimitExceededError
