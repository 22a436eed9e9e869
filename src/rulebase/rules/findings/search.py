"""The best findings. Once enough are known, the worst of them is the bar for the rest of the search."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from rulebase._core.arrays import Codes, Flags, Floats, Ints
from rulebase._core.messages import LimitExceededError, TooLargeError, counted, notices, spelt
from rulebase._core.sorting import dictionary_ranks
from rulebase._engine import CandidateSets, LengthOutOfReachError, Scope, as_itemsets, candidate_sets
from rulebase.rules.conditions import ANY_LENGTH
from rulebase.rules.figures import best_first, counts_of, too_large, within_bounds
from rulebase.rules.findings.columns import are_news
from rulebase.rules.findings.testing import RuleTests, rules_of
from rulebase.rules.groups import Subject, null_model_of
from rulebase.rules.improvement import best_shorter
from rulebase.rules.query import Query
from rulebase.rules.ranking import Keys, Ranking, best_of_each, by_counts
from rulebase.rules.rules import Rules
from rulebase.stats.measures import WHERE_KNOWN, badness
from rulebase.stats.significance import LEAST_COUNT, log_fisher_tail

_DEFAULT_MAX_ANTECEDENT = 3
# The search keeps the best by these measures as it goes. For any other it needs all findings.
_SEARCHED_ORDERS = ("p_chance", "worth")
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
# A quick search may take so many steps on each length. More would slow `mine` down.
_QUICK_STEPS = 3e8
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
    if order and order not in _SEARCHED_ORDERS:
        rules = best_first(subject, rules, order, query.top)
    return Findings(rules, searched_to)


def quick_steps(query: Query) -> float:
    """A length or a limit that the user gave is searched to its end."""
    is_given = query.options.get("min_antecedent") or query.options.keys() & {"max_antecedent", "max_size"}
    return math.inf if is_given else _QUICK_STEPS


def stopped_short(searched_to: int) -> str:
    return (
        f"Rules with more than {counted(searched_to, 'item')} on the left would take long to search, and "
        f"were left out. Ask for them with {spelt('max_antecedent', searched_to + 1)}."
    )


def all_findings(subject: Subject, query: Query, every_direction: bool = False) -> Rules:
    """The findings of a search that went to its end, or a refusal.

    The search's bounds know nothing of customers, periods and places. With those they let through millions of long
    rules, of which hardly any passes. So there it goes only as far as is quick, and says so.
    """
    steps = quick_steps(query) if null_model_of(subject).circumstances.allowed_for else math.inf
    rules, searched_to = search_findings(subject, query, steps, every_direction)
    if rules.n > (limit := query.limit(subject.settings)):
        raise _too_many(limit)
    if searched_to is not None and steps < math.inf:
        notices.warning("%s", stopped_short(searched_to))
    elif searched_to is not None:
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
    """The engine proposes candidate itemsets, and asks `least_count`, `cut` and `may_pass` what they must reach."""

    def __init__(self, subject: Subject, query: Query, every_direction: bool) -> None:
        self._subject, self._query, self._every_direction = subject, query, every_direction
        self._conditions = query.conditions(subject.vocabulary, subject.settings)
        # For findings, and for the itemsets that the search goes on from.
        self._room = max(self._conditions.limit, _LEAST_ROOM)
        threshold = subject.settings.threshold
        self._min_count = max(0 if threshold.kind == "auto" else threshold.count_for(subject.n), LEAST_COUNT)
        self._counter, self._values, self._tests = subject.counter, subject.item_values, RuleTests(subject)
        # A filter that asks for certain items gets all their findings.
        self._restated = [] if self._conditions.require_items else self._tests.restatements

        self._by_worth, self._log_alpha = query.order() == "worth", math.log(query.alpha)
        self._top = query.top if query.order() in _SEARCHED_ORDERS else None
        self.ranking = Ranking(self._top, _by_counts_and_items)
        none = Rules.empty("expected", "log_p_chance", *["worth"] * (self._values is not None))
        counts = ["right_count", *["customers"] * ("customer" in self._tests.null.allowed_for)]
        self._offer(none.with_columns(**dict.fromkeys(counts, none.both_count)))
        self._set_bounds()

    def _set_bounds(self) -> None:
        """Sets the correction for each length, and the best log p-values that items of each count can reach."""
        counts, items = np.unique(self._counter.item_counts, return_index=True)
        tested = counts >= self._tests.least_count
        self._counts, self._best_pair = counts[tested], self._tests.bound_on_items(items[tested])
        half = np.minimum(self._counts, self._counter.total // 2)
        self._best_longer = log_fisher_tail(half, half, half, self._counter.total)
        least, most = self._conditions.antecedent.min_length, self._conditions.antecedent.max_length
        max_antecedent = max(_DEFAULT_MAX_ANTECEDENT, least) if most == ANY_LENGTH else most
        lengths = np.arange(min(self._tests.n_tested, max_antecedent + 1, _LONGEST) + 1)
        self._corrections = self._tests.log_correction(lengths)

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

    @property
    def _bar(self) -> float:
        """The log of the highest `p_chance` that can still get in."""
        return self._log_alpha if self._by_worth else min(self.ranking.bar, self._log_alpha)

    def cut(self, length: int) -> float:
        """Pairs have a test of their own, and need only attract each other."""
        return -1e-2 if length == 2 else float(self._bar - self._corrections[length])

    def least_count(self) -> int:
        """A count between those of two items does no better than the higher of them."""
        hopeful = self._best_pair <= self._bar - self._corrections[2]
        hopeful |= self._best_longer <= self._bar - self._corrections[3:].min(initial=np.inf)
        first = int(np.append(hopeful, True).argmax())
        least = max(int(self._counts[first - 1]) + 1 if first else 0, self._min_count)
        if not self._by_worth or self._values is None or not self.ranking.bar < 0:
            return least
        # A rule is worth less than its count times the value of its right side.
        values = self._values[self._values * self._counter.item_counts >= -self.ranking.bar]
        return max(least, int(-self.ranking.bar / values.max(initial=1e-9)))

    def may_pass(self, sets: Codes, counts: Ints) -> Flags:
        """Most pairs of a large shop are too rare for any test, and need not be looked at more closely."""
        if self._by_worth and self._values is not None:
            return ~(self._most_worth(sets, counts) < -self.ranking.bar)
        if sets.shape[1] > 2:
            return np.ones(len(sets), np.bool_)
        return self._tests.bound_by_rarer(sets[:, 0], counts) - _ROUNDING <= self._bar - float(self._corrections[2])

    def _most_worth(self, sets: Codes, counts: Ints) -> Floats:
        assert self._values is not None
        return np.asarray(counts * reduce(np.fmax, map(self._values.take, sets.T)))

    def _test(self, candidates: CandidateSets) -> None:
        """`best` is the lowest badness that a rule of each itemset can have."""
        length = candidates.sets.shape[1]
        correction = float(self._corrections[length])
        best = (self._tests.bound_on_pairs(candidates) if length == 2 else candidates.best) + correction - _ROUNDING
        waiting = np.flatnonzero(best <= self._bar)
        waiting = waiting[self._conditions.possible_wholes(as_itemsets(candidates.sets[waiting]))]
        waiting = waiting[are_news(candidates.sets[waiting], self._tests.columns.number_of, self._restated)]
        if self._by_worth and self._values is not None:
            best = -self._most_worth(candidates.sets, candidates.counts)
        waiting, batch = waiting[best[waiting].argsort()], _FIRST_BATCH if self._top else _LARGEST_BATCH
        while len(waiting := waiting[~(best[waiting] > self.ranking.bar)]):
            rules = rules_of(candidates.at(waiting[:batch]), self._counter.item_counts)
            # The filters come before each itemset's rule is chosen, so that they pick its direction.
            rules = self._conditions.applied(rules)
            rules = rules.at(rules.both_count * self._counter.total > rules.left_count * rules["right_count"])
            rules = self._tests.passing(rules, self._log_alpha - correction, self._bar - correction + _ROUNDING)
            self._offer(self._findings_among(rules.with_columns(log_p_chance=rules["log_p"] + correction), length))
            waiting, batch = waiting[batch:], min(batch * _GROWTH, _LARGEST_BATCH)

    def _findings_among(self, rules: Rules, length: int) -> Rules:
        if self._values is not None:
            rules = rules.with_columns(worth=(rules.both_count - rules["expected"]) * self._values[rules["right_item"]])
        rules = within_bounds(self._subject, self._query, rules)
        if length > 3:
            # The tests compare with the left side less one item. A still shorter one may yet be as good.
            shorter = best_shorter(rules.antecedents(), rules.consequents(), self._counter.count, self._room)
            rules = rules.at(rules.both_count / rules.left_count > shorter)
        if not self._every_direction:
            rules = rules.at(best_of_each(rules.whole, rules.left_count, -rules["right_item"]))
        known = (name for name in WHERE_KNOWN if name in rules.columns)
        return rules.detached("right_count", "expected", "log_p_chance", *known)

    def _offer(self, rules: Rules) -> None:
        by = "worth" if self._by_worth else "p_chance"
        # An unknown worth is last.
        self.ranking.offer(rules, np.fmin(badness(by, counts_of(self._subject, rules)), np.inf))
        if self.ranking.n > self._room:
            raise LimitExceededError
