"""The search for findings about one outcome in a table, from which a short list is then chosen.

A beam search narrows the best rules by the conditions that are best within them, and moves their cuts to where they
fit best. The rows of the most precise rule are then set aside, and the search turns to the rest.

All this only proposes rules. A proposal is kept if it passes the tests of a finding on all the rows: as a whole, and
for each condition among the rows that meet the others. The correction counts every rule that the catalogue could form.
"""

import math
from functools import cache, partial

import numpy as np

from rulebase._core.arrays import Flags, Floats, Ints
from rulebase.analysis.predictors.catalogue import Catalogue
from rulebase.stats.customers import design_effect
from rulebase.stats.measures import Counts, evidence
from rulebase.stats.significance import log_fisher_tail

# The numbers of a rule's conditions in the catalogue, in rising order.
Rule = tuple[int, ...]

# A wider beam gave no better lists.
_ROUNDS, _BEAM_WIDTH = 12, 4
# A rule's cuts are not yet in place during the search, so there a condition needs only this part of the evidence.
_LENIENCE = 0.3
# Precision is compared as if each rule had this many more rows without a case, so that small lucky rules lose.
CAUTION = 5


def strengths(cases: Ints, rows: Ints, all_cases: int, all_rows: int) -> Floats:
    """The G statistic of each set of rows against the others, which is positive where it is rich in cases."""
    return evidence(Counts(all_rows, 0, cases, rows, lambda: np.array([all_cases]), rows))


class OutcomeSearch:
    """`corrections` are added to log p-values. There is one for each length that a rule may have, from 1 up."""

    def __init__(
        self, catalogue: Catalogue, is_case: Flags, customers: Ints | None, corrections: Floats, alpha: float
    ) -> None:
        self._catalogue, self._is_case, self._all = catalogue, is_case, np.ones(len(is_case), np.bool_)
        self._customers, self._corrections, self._log_alpha = customers, corrections, math.log(alpha)
        self._meeting = cache(catalogue.meeting)

    def findings(self) -> dict[Rule, float]:
        """Each finding with the log of its corrected p-value."""
        rest = self._all
        proposed: set[Rule] = set()
        for _ in range(_ROUNDS):
            if not (rules := self._beam_search(rest)):
                break
            proposed.update(rules)
            rest = rest & ~self._within(max(rules, key=partial(self._precision, rows=rest)), rest)
        return self._passing(proposed)

    def _within(self, rule: Rule, rows: Flags) -> Flags:
        for condition in rule:
            rows = rows & self._meeting(condition)
        return rows

    def _tally(self, rows: Flags) -> tuple[int, int]:
        """The number of cases among these rows, and of rows."""
        return int(np.count_nonzero(rows & self._is_case)), int(np.count_nonzero(rows))

    def _precision(self, rule: Rule, rows: Flags) -> float:
        n_cases, n_rows = self._tally(self._within(rule, rows))
        return n_cases / (n_rows + CAUTION)

    def _beam_search(self, rows: Flags) -> list[Rule]:
        """Every rule that the search meets among these rows."""
        met: list[Rule] = []
        beam: list[Rule] = [()]
        for _ in self._corrections:
            narrowed = {
                tuple(sorted([*rule, condition]))
                for rule in beam
                for condition in self._best_conditions(self._within(rule, rows))
            }
            if not (rules := sorted(narrowed)):
                break
            cases, counts = np.transpose([self._tally(self._within(rule, rows)) for rule in rules])
            best = np.argsort(-strengths(cases, counts, *self._tally(rows)), kind="stable")[:_BEAM_WIDTH]
            beam = sorted({self._tuned(rules[each], rows) for each in best})
            met += rules + beam
        return met

    def _best_conditions(self, rows: Flags) -> list[int]:
        """The conditions that best pick out the cases among these rows: one of each family, and one of any that tie."""
        cases = self._catalogue.counts(rows & self._is_case)
        scores = strengths(cases, cases + self._catalogue.counts(rows & ~self._is_case), *self._tally(rows))
        ranked = np.argsort(self._catalogue.costs - scores, kind="stable")
        # Half of a G statistic is about minus its log p-value.
        ranked = ranked[scores[ranked] / 2 > _LENIENCE * (self._corrections[0] - self._log_alpha)]
        ranked = ranked[np.sort(np.unique(self._catalogue.family_of[ranked], return_index=True)[1])]
        return list(ranked[np.diff(scores[ranked], prepend=0) != 0][:_BEAM_WIDTH].tolist())

    def _tuned(self, rule: Rule, rows: Flags) -> Rule:
        """The rule with each condition in turn replaced by the best on its column, or the middle one of equals."""
        tuned, totals = list(rule), self._tally(rows)
        for place, condition in enumerate(rule):
            rivals = self._catalogue.on_same_column(condition)
            costs = self._catalogue.costs[rivals]
            # Where a column has only two conditions, the other is the opposite of this one.
            if len(costs) > 2:
                others = self._within(_without(tuple(tuned), place), rows)
                cases, counts = (self._catalogue.counts(each, rivals) for each in (others & self._is_case, others))
                scores = strengths(cases, counts, *totals) - costs
                best = np.flatnonzero(scores == scores.max())
                tuned[place] = rivals.start + int(best[len(best) // 2])
        return tuple(sorted(set(tuned)))

    def _passing(self, proposed: set[Rule]) -> dict[Rule, float]:
        """The findings among these rules and all their shorter forms."""
        findings: dict[Rule, float] = {}
        tally = cache(lambda rule: self._tally(self._within(rule, self._all)))
        for length in range(len(self._corrections), 0, -1):
            if rules := sorted(rule for rule in proposed if len(rule) == length):
                shorter = [[*(_without(rule, place) for place in range(length)), ()] for rule in rules]
                own = np.array([tally(rule) for rule in rules]).repeat(length + 1, axis=0)
                wider = np.array([tally(rule) for each in shorter for rule in each])
                effects = np.repeat([self._design_effect(rule) for rule in rules], length + 1)
                logs = log_fisher_tail(*own.T / effects, *wider.T / effects)
                worst = logs.reshape(len(rules), length + 1).max(axis=1) + self._corrections[length - 1]
                findings |= {
                    rule: log for rule, log in zip(rules, worst.tolist(), strict=True) if log <= self._log_alpha
                }
                proposed = proposed.union(*shorter)
        return findings

    def _design_effect(self, rule: Rule) -> float:
        """How far the rule's cases rest on few customers, against each having a share in proportion to their rows."""
        if self._customers is None:
            return 1
        cases = self._within(rule, self._is_case)
        observed, expected = np.bincount(self._customers, cases), np.bincount(self._customers) * cases.mean()
        # Fisher's test has the variance of a share, which is below that of a count.
        variance = cases.sum() * (1 - cases.mean())
        return float(design_effect(observed @ observed, observed @ expected, expected @ expected, variance))


def _without(rule: Rule, place: int) -> Rule:
    return rule[:place] + rule[place + 1 :]
