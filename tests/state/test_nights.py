"""A model that is fed files, compared after every step with a plain list of what it should hold."""

import math
import shutil
import tempfile
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from support.checks import assert_matches, assert_same_model
from support.cli import command, mined
from support.routes import routed

import rulebase
from rulebase.state.policy import Route

N_FILES, SPAN = 4, timedelta(days=3)
a_line = st.tuples(st.sets(st.sampled_from("abcde"), min_size=1), st.integers(1, 3))
some_files = st.lists(st.integers(0, N_FILES - 1), min_size=1, max_size=3, unique=True)


class Line(NamedTuple):
    file: int
    id: int
    items: frozenset
    day: date
    weight: int


def last(lines, total):
    """The latest so many transactions, in the order in which they came. The oldest line may lose weight."""
    kept = {}
    for line in sorted(lines, key=lambda line: line.day)[::-1]:
        kept[line.id] = min(line.weight, total)
        total -= kept[line.id]
    return [line._replace(weight=kept[line.id]) for line in lines if kept[line.id]]


class Nights(RuleBasedStateMachine):
    @initialize(
        contents=st.lists(st.lists(a_line, min_size=1, max_size=4), min_size=N_FILES, max_size=N_FILES),
        has_ids=st.booleans(),
        is_weighted=st.booleans(),
        in_parts=st.booleans(),
        window=st.sampled_from([None, None, 4, 9, SPAN]),
        threshold=st.sampled_from([{"min_count": 1}, {"min_count": 2}, {"min_support": 0.25}]),
        first=some_files,
    )
    def start(self, contents, has_ids, is_weighted, in_parts, window, threshold, first):
        self.folder, self.files = Path(tempfile.mkdtemp()), []
        for file, content in enumerate(contents):
            days = [date(2020, 1, 1 + file + i // 2) for i in range(len(content))]
            lines = [
                Line(file, 10 * file + i, frozenset([*items, f"only{file}"][: len(items) + (i == 0)]), days[i], weight)
                for i, (items, weight) in enumerate((items, weight if is_weighted else 1) for items, weight in content)
            ]
            cells = [(line.id, sorted(line.items), line.day, line.weight) for line in lines]
            pl.DataFrame(cells, ["Inv", "Items", "Date", "Times"], orient="row").write_parquet(self.paths([file])[0])
            self.files.append(lines)
        self.has_ids, self.window, self.threshold, self.route = has_ids, window, threshold, Route.MINE
        self.options = {"layout": "baskets", "item": "Items", "time": "Date", "window": window, **threshold}
        self.options |= {"transaction": "Inv"} if has_ids else {}
        self.options |= {"weight": "Times"} if is_weighted else {}
        self.options |= {"rows_in": self.folder / "rows"} if in_parts else {}
        self.adopt(rulebase.mine(self.paths(first), **self.options))
        self.held, self.seen = self.after_adding([], first), set(first)

    def teardown(self):
        shutil.rmtree(self.folder)

    def paths(self, files):
        return [self.folder / f"{file}.parquet" for file in files]

    def adopt(self, model):
        self.model = routed(model, lambda _: self.route)

    def windowed(self, lines):
        if self.window is SPAN:
            return [line for line in lines if max(each.day for each in lines) - line.day < SPAN]
        return last(lines, self.window or 10**9)

    def after_adding(self, held, files):
        def is_known(line):
            kin = [each for each in held if each.file == line.file]
            if self.has_ids and not isinstance(self.window, int):
                return line.id in [each.id for each in kin]
            return any(self.window is not SPAN or each.day <= line.day for each in kin)

        batch = [line for file in files for line in self.files[file]]
        batch = last(batch, self.window) if isinstance(self.window, int) else batch
        return self.windowed(held + [line for line in batch if not is_known(line)])

    @rule(files=some_files, route=st.sampled_from(Route))
    def add(self, files, route):
        self.route, n_before = route, self.model.n_transactions
        change = self.model.add(self.paths(files))
        self.held = self.after_adding(self.held, files)
        self.seen.update(files)
        tally, offered = change._source.turnover, sum(line.weight for file in files for line in self.files[file])
        assert tally.added - tally.expired == self.model.n_transactions - n_before
        assert tally.added + tally.too_old + tally.skipped == offered

    @rule(data=st.data(), route=st.sampled_from(Route))
    def remove(self, data, route):
        self.route, file = route, data.draw(st.sampled_from(sorted(self.seen)))
        self.model.remove_data(self.paths([file]))
        self.held = [line for line in self.held if line.file != file]

    @rule()
    def save_and_load(self):
        self.model.save(self.folder / "model.rb")
        self.adopt(rulebase.load(self.folder / "model.rb"))

    @rule(files=some_files)
    def merge_with_an_overlapping_model(self, files):
        """A window of so many transactions may hold a share of a line. The larger stands, unless it has an id."""
        other, lines = rulebase.mine(self.paths(files), **self.options), {line.id: line for line in self.held}
        for line in (others := self.after_adding([], files)):
            lines[line.id] = max(lines.get(line.id, line), line, key=lambda each: each.weight)
        if self.has_ids and any(lines[line.id].weight != line.weight for line in [*self.held, *others]):
            with pytest.raises(rulebase.InputError, match="different weights"):
                rulebase.merge(self.model, other, window="none")
        elif isinstance(self.window, int):
            merged = rulebase.merge(self.model, other, window="none")
            rows = [line.items for line in lines.values() for _ in range(line.weight)]
            assert_same_model(merged, rulebase.mine(rows, **self.threshold))
        else:
            self.adopt(rulebase.merge(self.model, other, window=self.window))
            self.held = self.windowed(list(lines.values()))
            self.seen.update(files)

    @invariant()
    def equals_the_list(self):
        rows = [line.items for line in self.held for _ in range(line.weight)]
        assert_matches(self.model, rows, self.threshold.get("min_count", max(1, math.ceil(len(rows) / 4))), ["compact"])
        listed = self.model.transactions()
        assert sorted(listed["items"].to_list()) == sorted(sorted(line.items) for line in self.held)
        assert not self.has_ids or sorted(map(int, listed["id"])) == sorted(line.id for line in self.held)


TestNights = Nights.TestCase
TestNights.settings = settings(stateful_step_count=10, max_examples=30)


@pytest.mark.parametrize("options", [(), ("--min-support", "2%", "--time", "InvoiceDate", "--window", "7d")])
def test_twenty_nights_equal_one_mine(public_data, tmp_path, options):
    first, *nights = days = sorted((public_data / "files" / "online_retail_by_day").iterdir())
    reading = ("--transaction", "InvoiceNo", "--item", "StockCode", "--name", "Description", "--where", "Quantity > 0")
    path = mined(tmp_path, first, *reading, *options)
    for night in nights:
        command("add", path, night)
    nightly = rulebase.load(path)
    options = options or ("--min-count", nightly.min_count)
    at_once = rulebase.load(mined(tmp_path, *days, *reading, *options, name="at_once.rb"))
    assert len(days) == 20
    assert nightly.transactions()["id"].equals(at_once.transactions()["id"])
    if nightly.window is None:
        assert_same_model(nightly, at_once)
    assert nightly.concepts()["count"].equals(at_once.concepts()["count"])
