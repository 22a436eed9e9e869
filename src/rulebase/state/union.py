"""The transactions of several models in one history, where those that they share count once.

Two models share a transaction if it has the same given id in both, or came to both in the same file.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from rulebase._core.arrays import Ints
from rulebase._core.errors import notices
from rulebase._core.spelling import spelt
from rulebase._core.table import distinct_sets
from rulebase.data.items import Label, Tally, codes_in
from rulebase.data.transactions import all_labels
from rulebase.state.history import Block, Folder, History, Part, PartCounts, joined, summed
from rulebase.state.history.block import weights_in
from rulebase.state.planning.files import entries_from
from rulebase.state.planning.ids import next_id_after, recognised
from rulebase.state.snapshot import Settings, Snapshot


def united(models: Sequence[Snapshot], settings: Settings, folder: Folder | None, again: bool) -> Snapshot:
    """The union, yet to be mined. With `again`, a file counts once for each model that holds it."""
    labels, files = all_labels([model.labels for model in models]), _Files(models, again)
    ledgers = (ledger for model in models for ledger in model.history.entries(lambda _: True))
    next_id = max((next_id_after(0, ledger["id"].filter(ledger["given"])) for ledger in ledgers), default=0)
    union = History(labels, item_counts=np.zeros(len(labels), np.int64), folder=folder)
    for model, numbers, repeated in zip(models, files.numbers, files.repeats(labels), strict=True):
        parts: list[Part] = list(union.parts)
        counts, start = [union.counts, model.history.counts], 0
        for part in model.history.parts:
            block, stop = part.read(), start + part.summary.n_rows
            block, shared = _shared_by_id(union, block)
            own = repeated.filter(pl.col("row").is_between(start, stop - 1))
            shared[own["row"].to_numpy() - start] = own["weight"].to_numpy()
            if shared.any():
                counts.append(PartCounts.of(block.weighing(shared)).negated())
                block = block.weighing(weights_in(block.ledger) - shared)
            block, start = _renumbered(block, next_id, numbers), stop
            next_id += block.n_rows - int(block.ledger["given"].sum())
            parts += folder.write(block) if folder else [block] if block.n_rows else []
        earlier, union = union, History.of_parts(parts, counts, folder, settings.declared)
        overlaps = _overlaps(earlier, model.history, union) if union.total < earlier.total + model.n else {}
        settings = replace(
            settings,
            name_counts=_tallies_united(settings.name_counts, model.settings.name_counts, overlaps),
            group_counts=_tallies_united(settings.group_counts, model.settings.group_counts, overlaps),
        )
    if n_shared := sum(model.n for model in models) - union.total:
        advice = f" {spelt('again', True)} counts a file once for each model." if files.shared else ""
        notices.warning("Counted once %s transactions that several models hold.%s", f"{n_shared:,}", advice)
    return Snapshot(replace(settings, digests=tuple(digest for digest, _ in files.known)), union, next_id)


def _overlaps(one: History, other: History, both: History) -> dict[Label, float]:
    """For the items of shared transactions: their share of the item's count, in the history where that is lower."""
    labels, shared, _ = summed([one.counts, other.counts, both.counts.negated()])
    first, second = (each.item_counts[codes_in(each.labels, labels)] for each in (one, other))
    return dict(zip(labels, shared / np.minimum(first, second), strict=True))


def _tallies_united(one: Tally, other: Tally, overlaps: dict[Label, float]) -> Tally:
    """Tallies do not say which transaction gave which name, but those of shared ones are in both.

    The result is exact where one side has all of the other's transactions with an item, or none. Else it is a guess.
    """
    twice = {(label, text): round(count * overlaps.get(label, 0)) for (label, text), count in (one & other).items()}
    return one + other - Counter(twice)


def _shared_by_id(earlier: History, block: Block) -> tuple[Block, Ints]:
    """The block with a date on each id that is in use for another time, and the weight of each row that is known."""
    shared, given = np.zeros(block.n_rows, np.int64), np.flatnonzero(block.ledger["given"].to_numpy())
    if not len(given) or not earlier.parts:
        return block, shared
    dated, rows = recognised(earlier, block.take(given), may_be_cut=False)
    shared[given] = weights_in(dated.ledger) * (rows >= 0)
    ids = block.ledger["id"].cast(dated.ledger["id"].dtype).clone().scatter(given, dated.ledger["id"])
    return block.with_columns(id=ids), shared


def _renumbered(block: Block, first_id: int, file_numbers: list[int]) -> Block:
    defaults = ((~pl.col("given")).cum_sum().cast(pl.Int64) + (first_id - 1)).cast(block.ledger["id"].dtype)
    ledger = block.ledger.with_columns(
        id=pl.when("given").then("id").otherwise(defaults),
        source=pl.Series([*file_numbers, None], dtype=pl.Int32).gather(block.ledger["source"]),
        added=False,
    )
    return replace(block, ledger=ledger)


class _Files:
    """The files of all models. A file that a model took in twice is two: its first copy and its second."""

    def __init__(self, models: Sequence[Snapshot], again: bool) -> None:
        self._models = models
        self.known: dict[tuple[str, int], int] = {}
        self.numbers: list[list[int]] = []  # for each model, the new number of each of its files
        holders, copies = Counter[str](), Counter[str]()
        for model in models:
            copies = copies if again else Counter()
            self.numbers.append([])
            for digest in model.settings.digests:
                copies[digest] += 1
                self.numbers[-1].append(self.known.setdefault((digest, copies[digest]), len(self.known)))
            holders.update({model.settings.digests[number] for number in model.history.sources})
        self.shared = [] if again else [digest for digest, n_holders in holders.items() if n_holders > 1]

    def repeats(self, labels: pl.Series) -> Iterator[pl.DataFrame]:
        """For each model, each `row` without a given id that earlier ones hold too, and how much of its `weight`."""
        schema = pl.Schema({"model": pl.Int64(), "row": pl.Int64(), "weight": pl.Int64()})
        found = pl.concat([schema.to_frame(), *(self._repeats_of(digest, labels) for digest in self.shared)])
        return (found.filter(pl.col("model") == number) for number in range(len(self._models)))

    def _repeats_of(self, digest: str, labels: pl.Series) -> pl.DataFrame:
        """Models may hold different parts of a file. Equal rows count as often as in the model that has most."""
        lines = joined([_rows_from(model, number, digest) for number, model in enumerate(self._models)], labels)
        frame = lines.ledger.select("model", "row", "time", kind=distinct_sets(lines.rows)[1])
        frame, alike = frame.with_columns(weight=weights_in(lines.ledger)), ["kind", "time"]
        held = frame.group_by(*alike, "model", maintain_order=True).agg(pl.col("weight").sum())
        held = held.select(*alike, "model", earlier=pl.col("weight").cum_max().shift(fill_value=0).over(alike))
        frame = frame.join(held, [*alike, "model"], nulls_equal=True, maintain_order="left")
        ahead = pl.col("weight").cum_sum().over(*alike, "model") - pl.col("weight")
        repeated = (pl.col("earlier") - ahead).clip(0, pl.col("weight"))
        return frame.select("model", "row", weight=repeated).cast(pl.Int64).filter(pl.col("weight") > 0)


def _rows_from(model: Snapshot, number: int, digest: str) -> Block:
    """A model's rows from a file that have no given id, with the model's number and their positions."""
    copies = {at for at, each in enumerate(model.settings.digests) if each == digest}
    found = [ledger.filter(~pl.col("given"))["row"].to_numpy() for ledger in entries_from(model.history, copies)]
    rows = np.concatenate([np.zeros(0, np.int64), *found])
    block = model.history.take(rows)
    return replace(block, ledger=block.ledger.with_columns(model=pl.lit(number, pl.Int64), row=rows))
