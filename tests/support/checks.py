"""Compare a model or a change with the naive reference."""

from hypothesis import strategies as st
from support.naive import BASES, Naive

PAPER = [list(row) for row in ["bcdgh", "ac", "defgh", "g", "efh", "abcd", "bcd", "d", "cdfgh"]]

a_row = st.lists(st.sampled_from("abcdefg"), max_size=8)
some_rows = st.lists(a_row, max_size=12)
a_confidence = st.sampled_from([0, 0.3, 0.5, 0.75, 1])


def words(sets):
    return {"".join(sorted(each)) for each in sets}


def concepts_of(model):
    rows = model.concepts().select("items", "count", "generators").rows()
    found = {frozenset(items): (count, {frozenset(each) for each in generators}) for items, count, generators in rows}
    assert len(found) == len(rows) == model.n_concepts
    assert sum(len(row[2]) for row in rows) == sum(len(each[1]) for each in found.values()) == model.n_generators
    return found


def covers_of(model):
    intents = [frozenset(items) for items in model.concepts(generators=False)["items"].to_list()]
    covers = [(intents[parent], intents[child]) for parent, child in model.covers().rows()]
    assert len(set(covers)) == len(covers)
    return set(covers)


def by_sides(frame, *columns):
    rows = frame.select("antecedent", "consequent", *columns).rows()
    found = {(frozenset(left), frozenset(right)): tuple(rest) for left, right, *rest in rows}
    assert len(found) == frame.height
    return found


def rules_of(frame):
    return by_sides(frame, "count", "confidence", "lift")


def assert_matches(model, rows, min_count, bases=BASES, min_confidence=0):
    naive = Naive(rows, min_count)
    assert (model.n_transactions, model.min_count) == (len(rows), min_count)
    assert concepts_of(model) == naive.concepts
    assert covers_of(model) == naive.covers
    for basis in bases:
        assert rules_of(model.rules(basis, min_confidence)) == naive.rules(basis, min_confidence), basis


def assert_same_model(model, other):
    assert model.concepts().equals(other.concepts())
    assert model.covers().equals(other.covers())


def assert_concept_change(change, before, after):
    expected = dict.fromkeys(after.concepts.keys() - before.concepts.keys(), "new")
    expected |= dict.fromkeys(before.concepts.keys() - after.concepts.keys(), "removed")
    for intent in before.concepts.keys() & after.concepts.keys():
        if before.count(intent) != after.count(intent):
            expected[intent] = "modified"
        elif before.generators[intent] != after.generators[intent]:
            expected[intent] = "genitor"
    listed = change.concepts()
    assert listed.height == len(expected)
    for row in listed.iter_rows(named=True):
        intent = frozenset(row["items"])
        assert row["status"] == expected[intent]
        assert (row["count_before"], row["count"]) == (before.count(intent), after.count(intent))
        for column, side in (("generators_before", before), ("generators", after)):
            if side.count(intent):
                assert (row[column] and set(map(frozenset, row[column]))) == side.generators.get(intent)


def assert_rule_change(change, before, after, basis, min_confidence, moved, added=None):
    """`added` maps the ids of the new transactions to their items."""
    old, new = before.rules(basis, min_confidence), after.rules(basis, min_confidence)
    expected = {rule: ("added", *new[rule]) for rule in new.keys() - old.keys()}
    expected |= {rule: ("removed", *old[rule]) for rule in old.keys() - new.keys()}
    for rule in old.keys() & new.keys() if moved else ():
        if old[rule][0] != new[rule][0] or before.count(rule[0]) != after.count(rule[0]):
            expected[rule] = ("moved", *new[rule])
    listed = change.rules(basis, min_confidence, moved=moved)
    assert by_sides(listed, "status", "count", "confidence", "lift") == expected
    for when, side in (("before", before), ("after", after)):
        figures = by_sides(listed, f"count_{when}", f"confidence_{when}", f"lift_{when}")
        assert figures == {rule: side.figures(*rule) for rule in expected}
    for (left, right), (ids,) in by_sides(listed, "broken_by").items() if added is not None else ():
        was_exact = (left, right) in old and old[left, right][1] == 1
        assert ids == [id_ for id_, row in added.items() if was_exact and left <= set(row) and not right <= set(row)]
