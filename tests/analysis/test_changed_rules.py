"""Counting, ranking and cutting a change give what the whole listing would."""

import re
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import rulebase
from rulebase.render.changes import change_summary


def random_rows(seed):
    rng = np.random.default_rng(seed)
    return [np.flatnonzero(row).tolist() for row in rng.random((70, 11)) < rng.uniform(0.1, 0.7, 11)]


def random_change(seed, more=()):
    rows = random_rows(seed)
    return rulebase.mine(rows[:50], min_count=2, window=60).add([*rows[50:], *more])


def naive_importance(before, after, antecedent, consequent):
    """As `docs/python.md` defines it, from the transactions."""

    def figures(rows):
        cells = Counter(({*antecedent} <= {*row}, {*consequent} <= {*row}) for row in rows)
        table = np.array([[cells[left, right] for right in (True, False)] for left in (True, False)])
        attracts = table[0, 0] * table[1, 1] > table[0, 1] * table[1, 0]
        evidence = stats.chi2_contingency(table, correction=False, lambda_=0).statistic if attracts else 0
        confidence = table[0, 0] / table[0].sum() if table[0].any() else None
        return table[0, 0], confidence, evidence / len(antecedent + consequent)

    counts, (old, new), interests = zip(figures(before), figures(after), strict=True)
    moved = 0 if None in (old, new) else abs(new - old) + (0.25 if old == 1 > new else 0)
    return max(interests) * max(moved, (1 - min(counts) / max(counts)) / 2)


@pytest.mark.parametrize("seed", range(3))
def test_importance_follows_its_definition(seed):
    rows, more = random_rows(seed), [[20, 21]] * 3
    listed = random_change(seed, more).rules(moved=True, max_antecedent=2)
    assert set(listed["status"]) == {"added", "removed", "moved"}
    expected = [
        naive_importance(rows[:50], (rows + more)[-60:], *rule) for rule in listed["antecedent", "consequent"].rows()
    ]
    assert listed["importance"].to_list() == pytest.approx(expected, abs=1e-9)
    assert listed.filter(status="added")["importance"].is_sorted(descending=True)


@pytest.mark.parametrize("seed", range(6))
def test_the_top_of_each_status_is_that_of_the_whole_listing(seed):
    """Two long transactions give so many items that the ranking takes them in pieces."""
    change = random_change(seed, [range(100, 1800)] * 2 if seed < 2 else [])
    whole, top = change.rules(moved=True), change.rules(moved=True, top=7)
    for status in ("added", "removed", "moved"):
        expected = whole.filter(status=status)["importance"].head(7).to_list()
        assert top.filter(status=status)["importance"].to_list() == expected


@pytest.mark.parametrize("seed", range(4))
def test_the_summary_counts_what_the_frames_hold(seed):
    change = random_change(seed)
    exact, broken = change_summary(change, 3, "compact", moved=True).exact, change.broken()
    statuses = [*change.rules(moved=True)["status"], *["broken"] * broken.height]
    assert Counter({group.heading: group.total for group in exact.rules}) == Counter(statuses)
    assert Counter({group.heading: group.total for group in exact.concepts}) == Counter(change.concepts()["status"])
    blame = Counter(id_ for ids in broken["broken_by"] for id_ in ids)
    worst, rows = Counter(dict(sorted(blame.items()))).most_common(3), random_rows(seed)
    assert [culprit[1:] for culprit in exact.culprits] == [(len(rows[id_]), n_rules) for id_, n_rules in worst]
    for culprit, (id_, _) in zip(exact.culprits, worst, strict=True):
        assert set(re.findall(r"\d+", culprit.id)) <= set(map(str, rows[id_]))


def test_a_removed_rule_may_still_hold():
    change = rulebase.mine([["a", "b", "c"], ["a"]], min_count=1).add([["a", "b"]])
    (removed,) = (group for group in change_summary(change, 9, "informative").exact.rules if group.heading == "removed")
    assert [(row["antecedent"], row["consequent"], row["still_holds"]) for row in removed.rows] == [
        ([], ["a", "b", "c"], True)
    ]
    strict = change_summary(change, 9, "informative", 0.5).exact.rules
    assert [row["still_holds"] for group in strict if group.heading == "removed" for row in group.rows] == [False]


def test_a_listing_is_refused_by_its_items_but_can_be_cut():
    change = rulebase.mine([[-1]], min_count=1, max_size=100_000).add([range(1500), [-1, -2]])
    with pytest.raises(rulebase.TooLargeError, match=r"hold 2,25\d,\d{3} items"):
        change.rules()
    assert change.rules(top=3).filter(status="added").height == 3
