"""Random lives of a model, compared with the naive reference after every step."""

import math
import tempfile
from fractions import Fraction
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from support.checks import a_confidence, a_row, assert_concept_change, assert_matches, assert_rule_change, some_rows
from support.naive import BASES, Naive
from support.routes import routed

import rulebase
from rulebase.state.policy import Route

a_threshold = st.one_of(
    st.builds(dict, min_count=st.integers(0, 3)),
    st.builds(dict, min_support=st.sampled_from(["0.15", "0.3", "0.5"])),
)
# Mostly live, so that streams last for several steps.
a_route = st.sampled_from([Route.LIVE, *Route])
a_view = st.tuples(st.sampled_from(BASES + BASES[2:5]), a_confidence, st.booleans())


class Life(RuleBasedStateMachine):
    @initialize(rows=some_rows, threshold=a_threshold, window=st.sampled_from([None, None, 3, 8]))
    def start(self, rows, threshold, window):
        self.adopt(rulebase.mine(rows, window=window, **threshold))
        self.threshold, self.window, self.rows, self.next_id = threshold, window, {}, 0
        self.take_in(rows)

    def adopt(self, model):
        self.model, self.route, self.earlier = routed(model, lambda _: self.route), Route.LIVE, None

    def take_in(self, rows):
        self.rows |= dict(enumerate(rows, self.next_id))
        self.rows = dict(list(self.rows.items())[-(self.window or 10**9) :])
        self.next_id += len(rows)

    def reference(self):
        share = Fraction(self.threshold.get("min_support", 0))
        return Naive(self.rows.values(), self.threshold.get("min_count", max(1, math.ceil(share * len(self.rows)))))

    def check(self, change, before, view, first_id):
        after = self.reference()
        added = {id_: row for id_, row in self.rows.items() if id_ >= first_id}
        assert_rule_change(change, before, after, *view, added)
        assert_concept_change(change, before, after)
        assert_matches(self.model, after.rows, after.min_count, view[:1], view[1])
        assert self.model.transactions()["id"].to_list() == list(self.rows)
        if self.earlier:
            assert_rule_change(*self.earlier)
        self.earlier = (change, before, after, *view, added)

    @rule(
        rows=st.one_of(st.lists(a_row, min_size=1, max_size=1), some_rows),
        view=a_view,
        route=a_route,
    )
    def add(self, rows, view, route):
        before, first_id = self.reference(), self.next_id
        self.route = route
        change = self.model.add(rows)
        self.take_in(rows)
        self.check(change, before, view, first_id)

    @rule(rows=some_rows)
    def add_unwatched(self, rows):
        for row in rows:
            self.model.add([row])
        self.take_in(rows)

    @rule(data=st.data(), view=a_view, route=a_route)
    def remove(self, data, view, route):
        before, self.route = self.reference(), route
        ids = data.draw(st.sets(st.sampled_from(list(self.rows)))) if self.rows else set()
        change = self.model.remove(ids)
        self.rows = {id_: row for id_, row in self.rows.items() if id_ not in ids}
        self.check(change, before, view, self.next_id)

    @rule(threshold=a_threshold, view=a_view)
    def set_threshold(self, threshold, view):
        before, self.threshold = self.reference(), threshold
        self.check(self.model.set_threshold(**threshold), before, view, self.next_id)

    @rule()
    def save_and_load(self):
        with tempfile.TemporaryDirectory() as folder:
            self.model.save(Path(folder, "model.rb"))
            self.adopt(rulebase.load(Path(folder, "model.rb")))


TestLife = Life.TestCase
TestLife.settings = settings(stateful_step_count=20)
