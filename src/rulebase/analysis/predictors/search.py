"""The search for findings about one outcome, from which a short list is then chosen.

A table offers thousands of conditions, most of them neighbouring cuts. So only a pool of a few is combined in every
way: the best of each column, and then the best within the best rule so far. The cuts of the resulting rules are moved
to where they fit best, the rows of the most precise rule are set aside, and the search turns to the rest.

All this only proposes rules. A proposal is kept if it passes on all the rows, at levels that count every condition
in the catalogue: the rule against all rules of its length, and each condition against all that could stand there.
"""

import math
from functools import cache, partial

import numpy as np

from rulebase._core.arrays import Flags, Floats, Ints, Ragged, joined, offsets_of
from rulebase._core.itemsets import singletons, unite
from rulebase._engine import Rows, as_itemsets, candidates, single_items
from rulebase.analysis.predictors.catalogue import Catalogue
from rulebase.rules.ranking import Ranking
from rulebase.rules.rules import Rules
from rulebase.stats.measures import Counts, evidence
from rulebase.stats.significance import log_correction, log_fisher_tail

# The numbers of a rule's conditions in the catalogue, in rising order.
Rule = tuple[int, ...]

_MOST_CONDITIONS = 4
# The search sees at most this many cases, and as many other rows. The list is then chosen and measured on all.
_MOST_OF_A_KIND = 30_000
# The search's time grows with the fourth power of the conditions that it is given. More gave no better lists.
_FIRST_IN_POOL, _FURTHER_IN_POOL = 16, 4
_ROUNDS, _RULES_A_ROUND, _PARTS_A_RULE = 12, 8, 2
# A condition's cut is not yet in place during the search, so there it needs only this part of the evidence.
_LENIENCE = 0.3
# Precision is compared as if each rule had this many more rows without a case, so that small lucky rules lose.
CAUTION = 5


def strengths(cases: Ints, rows: Ints, all_cases: int, all_rows: int) -> Floats:
    """The G statistic of each set of rows against the others, which is positive where it is rich in cases."""
    return evidence(Counts(all_rows, 0, cases, rows, lambda: np.array([all_cases]), rows))


def first_of_each_kind(rows: Ints, is_case: Flags) -> Ints:
    """Those of the rows that the search has room for. `is_case` is for all rows."""
    return rows[np.where(is_case[rows], is_case[rows].cumsum(), (~is_case[rows]).cumsum()) <= _MOST_OF_A_KIND]


class OutcomeSearch:
    """`n_tried` is the number of conditions that the catalogue's were picked from."""

    def __init__(self, catalogue: Catalogue, is_case: Flags, n_tried: int, alpha: float) -> None:
        self._catalogue, self._is_case, self._all = catalogue, is_case, np.ones(len(is_case), np.bool_)
        self._corrections = log_correction(n_tried, np.arange(1, _MOST_CONDITIONS + 1), shortest=1)
        self._log_alpha = math.log(alpha)
        self._meeting, self._tallies = cache(catalogue.meeting), cache(self._count)

    def findings(self) -> dict[Rule, float]:
        """Each finding with the log of its corrected p-value."""
        rest, tuned_to_all = self._all, cache(partial(self._tuned, rows=self._all))
        proposed: set[Rule] = set()
        for _ in range(_ROUNDS):
            pool = self._best_conditions(rest, _FIRST_IN_POOL)
            proposed.update((condition,) for condition in pool)
            if not (rules := self._searched(pool, rest)):
                break
            rules = list(dict.fromkeys(self._tuned(rule, rest) for rule in rules))
            proposed.update(map(tuned_to_all, rules))
            rules += [part for rule in rules for part in self._narrowed(rule, rest)]
            proposed.update(rules)
            rest = rest & ~self._within(max(rules, key=lambda rule: self._precision(rule, rest)), rest)
        return self._passing(proposed)

    def _within(self, rule: Rule, rows: Flags) -> Flags:
        for condition in rule:
            rows = rows & self._meeting(condition)
        return rows

    def _tally(self, rows: Flags) -> tuple[int, int]:
        """The number of cases among these rows, and of rows."""
        return int(np.count_nonzero(rows & self._is_case)), int(np.count_nonzero(rows))

    def _count(self, rule: Rule) -> tuple[int, int]:
        return self._tally(self._within(rule, self._all))

    def _precision(self, rule: Rule, rows: Flags) -> float:
        n_cases, n_rows = self._tally(self._within(rule, rows))
        return n_cases / (n_rows + CAUTION)

    def _best_conditions(self, rows: Flags, most: int) -> list[int]:
        """The conditions that best pick out the cases among these rows: one of each family, and one of any that tie."""
        cases = self._catalogue.counts(rows & self._is_case)
        scores = strengths(cases, cases + self._catalogue.counts(rows & ~self._is_case), *self._tally(rows))
        ranked = np.argsort(self._catalogue.costs - scores, kind="stable")
        ranked = ranked[scores[ranked] > 0]
        ranked = ranked[np.sort(np.unique(self._catalogue.family_of[ranked], return_index=True)[1])]
        return list(ranked[np.diff(scores[ranked], prepend=0) != 0][:most].tolist())

    def _searched(self, pool: list[int], rows: Flags) -> list[Rule]:
        """The best rules among these rows. The pool grows by the conditions that are best within the best rule."""
        rules, best = [], tuple(pool[:1])
        for _ in range(2 if pool else 0):
            pool = list(dict.fromkeys(pool + self._best_conditions(self._within(best, rows), _FURTHER_IN_POOL)))
            cells = np.column_stack([*map(self._meeting, pool)])
            cases, others = (_as_rows(cells.compress(rows & kind, axis=0)) for kind in (self._is_case, ~self._is_case))
            log_level = _LENIENCE * (self._log_alpha - self._corrections[0])
            lefts = best_productive_rules(cases, others, log_level, _RULES_A_ROUND).antecedents()
            rules = [tuple(sorted(pool[item] for item in lefts.at(number))) for number in range(lefts.n)]
            if not rules or rules[0] == best:
                break
            best = rules[0]
        return rules

    def _tuned(self, rule: Rule, rows: Flags) -> Rule:
        """The rule with each condition in turn replaced by the best on its column, or the middle one of equals."""
        tuned, totals = list(rule), self._tally(rows)
        for place, condition in enumerate(rule):
            # Where a column has only two conditions, the other is the opposite of this one.
            if len(rivals := self._catalogue.on_same_column(condition)) > 2:
                others = self._within(_without(tuple(tuned), place), rows)
                cases = self._catalogue.counts_on_same_column(condition, others & self._is_case)
                counts = self._catalogue.counts_on_same_column(condition, others)
                scores = strengths(cases, counts, *totals) - self._catalogue.costs[rivals.start : rivals.stop]
                best = np.flatnonzero(scores == scores.max())
                tuned[place] = rivals[best[len(best) // 2]]
        return tuple(sorted(set(tuned)))

    def _narrowed(self, rule: Rule, rows: Flags) -> list[Rule]:
        """The rule with each of its best further conditions. The first is narrowed again if it is significant."""
        if len(rule) == _MOST_CONDITIONS:
            return []
        inside = self._within(rule, rows)
        if not (parts := [tuple(sorted([*rule, each])) for each in self._best_conditions(inside, _PARTS_A_RULE)]):
            return []
        log_p = log_fisher_tail(*self._tally(self._within(parts[0], rows)), *self._tally(inside))
        stands_out = log_p[0] + self._corrections[0] <= self._log_alpha
        return parts + (self._narrowed(parts[0], rows) if stands_out else [])

    def _passing(self, proposed: set[Rule]) -> dict[Rule, float]:
        """The findings among these rules and all their shorter forms."""
        findings: dict[Rule, float] = {}
        for length in range(_MOST_CONDITIONS, 0, -1):
            if rules := sorted(rule for rule in proposed if len(rule) == length):
                shorter = [[*(_without(rule, place) for place in range(length)), ()] for rule in rules]
                own = np.array([self._tallies(rule) for rule in rules]).repeat(length + 1, axis=0)
                wider = np.array([self._tallies(rule) for each in shorter for rule in each])
                logs = log_fisher_tail(*own.T, *wider.T).reshape(len(rules), length + 1)
                worst = np.maximum(
                    logs[:, :-1].max(axis=1) + self._corrections[0], logs[:, -1] + self._corrections[length - 1]
                )
                findings |= {
                    rule: log for rule, log in zip(rules, worst.tolist(), strict=True) if log <= self._log_alpha
                }
                proposed = proposed.union(*shorter)
        return findings


def best_productive_rules(cases: Rows, others: Rows, log_level: float, top: int) -> Rules:
    """The rules that best tell the cases from the other rows by Fisher's test, found level by level (Webb, 2007).

    A rule is productive if each of its items raises the share of cases, at `log_level`, among the rows that hold
    the rest. Its right side is the code after the last item's. Of equally good rules the shorter comes first.
    """
    ranking, total = Ranking(top, ties=lambda rules: [], bar=0.0), cases.n + others.n

    def could_lead(hits: Ints) -> Flags:
        """At best a longer rule keeps all these cases, and no other row."""
        return log_fisher_tail(hits, hits, cases.n, total) < ranking.bar

    # A level counts hits, the cases that meet a rule. The other rows that meet it are misses.
    level, hits_above, misses_above = single_items(cases.item_counts), np.array([cases.n]), np.array([others.n])
    for length in range(1, _MOST_CONDITIONS + 1):
        level = level._replace(counts=cases.count(as_itemsets(level.sets)))
        level = level.at(could_lead(level.counts))
        hits, misses = level.counts, others.count(as_itemsets(level.sets))
        hits_without, misses_without = hits_above[level.parents], misses_above[level.parents]
        sound = np.arange(level.n)
        for wider_hits, wider_rows in zip(hits_without.T, (hits_without + misses_without).T, strict=True):
            log_p = log_fisher_tail(hits[sound], (hits + misses)[sound], wider_hits[sound], wider_rows[sound])
            sound = sound[log_p <= log_level]
        lefts, both, left = as_itemsets(level.sets[sound]), hits[sound], (hits + misses)[sound]
        wholes = unite(lefts, singletons(np.full(lefts.n, cases.n_items)))
        ranking.offer(Rules.of(lefts, wholes, left, both), log_fisher_tail(both, left, cases.n, total))
        if length == _MOST_CONDITIONS:
            break
        # Each item, and the next one too, can at best go on removing the misses that it can remove now.
        fewest = np.minimum(misses, (misses_without - misses[:, np.newaxis]).min(axis=1))
        can_grow = (log_fisher_tail(hits, hits, hits, hits + fewest) <= log_level) & could_lead(hits)
        if not (longer := list(candidates(level.at(can_grow)))):
            break
        level, hits_above, misses_above = joined(longer), hits[can_grow], misses[can_grow]
    return ranking.best_first()


def _as_rows(cells: Flags) -> Rows:
    items = (np.flatnonzero(cells) % cells.shape[1]).astype(np.int32)
    return Rows(Ragged(offsets_of(cells.sum(axis=1)), items), cells.shape[1])


def _without(rule: Rule, place: int) -> Rule:
    return rule[:place] + rule[place + 1 :]
