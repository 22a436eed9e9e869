"""A table of generators, which come and go far more often than concepts.

Generators are closed under subsets, so each is stored as another one and one more item, and is looked up in that form.
All records therefore have one size, and those of generators that have gone are used again.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebase._core.arrays import Codes, Indices, Ragged, Records, offsets_of, with_capacity
from rulebase._core.intrinsics import member, prefetch, wide
from rulebase._core.itemsets import sort_codes
from rulebase._core.jit import inline, kernel
from rulebase._core.table import ABSENT, key_of
from rulebase._engine.lattice.lattice import LONGEST_GENERATOR

# Record 0 is no generator. It ends every list, and the empty set is stored as NONE and the item ABSENT.
NONE = 0
GENERATOR = np.dtype(
    [
        ("subset", "u4"),  # the generator less `item`
        ("item", "i4"),
        ("size", "i4"),  # ABSENT: the record is not in use
        ("hash", "u4"),  # the sum of its items' keys
        ("chain", "u4"),  # the next generator in its bucket
        ("concept", "i4"),  # ABSENT: not a generator now, and in no bucket
        ("previous", "u4"),  # among the generators of its concept
        ("next", "u4"),
    ]
)
USE = np.dtype([("n_numbered", "i8"), ("n_spare", "i8")])


class Generators(NamedTuple):
    use: Records  # one USE
    records: Records
    buckets: NDArray[np.uint32]
    spare: NDArray[np.uint32]  # numbers to use again
    items: Codes  # room for one generator


@inline
def _hash_with(table: Generators, generator: int, item: int) -> int:
    return wide(np.uint32(table.records[generator]["hash"] + key_of(item)))


@inline
def _bucket(table: Generators, hashed: int) -> int:
    return hashed & (len(table.buckets) - 1)


@inline
def expect(table: Generators, generator: int, item: int) -> None:
    """Prefetch the record of an extension that will soon be looked up."""
    prefetch(table.records, table.buckets[_bucket(table, _hash_with(table, generator, item))])


@inline
def _write_items(records: Records, generator: int, items: Codes) -> None:
    for i in range(records[generator]["size"]):
        items[i], generator = records[generator]["item"], wide(records[generator]["subset"])


@inline
def _restate(table: Generators, number: int, generator: int, item: int) -> bool:
    """Whether a record is this generator and item in another form. Then it takes this form, for the next look-up."""
    record, size = table.records[number], table.records[generator]["size"]
    if record["size"] != size + 1:
        return False
    _write_items(table.records, generator, table.items)
    table.items[size], n_shared = item, 0
    for _ in range(size + 1):
        for i in range(size + 1):
            n_shared += table.items[i] == table.records[number]["item"]
        number = wide(table.records[number]["subset"])
    if n_shared > size:
        record["subset"], record["item"] = generator, item
    return bool(n_shared > size)


@inline
def extension(table: Generators, generator: int, item: int, unless_of: int) -> int:
    """The generator that is another one and one more item, or NONE. One of the concept `unless_of` does not count."""
    hashed = _hash_with(table, generator, item)
    number = wide(table.buckets[_bucket(table, hashed)])
    while number != NONE:
        record = table.records[number]
        if record["hash"] == hashed and record["concept"] != unless_of:
            is_same = record["subset"] == generator and record["item"] == item
            if is_same or _restate(table, number, generator, item):
                break
        number = wide(record["chain"])
    return number


@inline
def number_of(table: Generators, items: Codes) -> int:
    """The itemset's number, or NONE if it is no generator."""
    number = extension(table, NONE, ABSENT, ABSENT)
    for item in items:
        number = NONE if number == NONE else extension(table, number, wide(item), ABSENT)
    return number


@inline
def new_record(table: Generators, generator: int, item: int) -> int:
    """The number for an extension that is not in the table. It has no concept yet."""
    use = table.use[0]
    if use["n_spare"]:
        use["n_spare"] -= 1
        number = wide(table.spare[use["n_spare"]])
    else:
        number = use["n_numbered"]
        use["n_numbered"] += 1
    record = table.records[np.uint32(number)]
    record["subset"], record["item"], record["size"] = generator, item, table.records[generator]["size"] + 1
    record["hash"], record["concept"] = _hash_with(table, generator, item), ABSENT
    return wide(np.uint32(number))


@inline
def release(table: Generators, number: int) -> None:
    """Let the record be used again, if it is no generator now."""
    record, use = table.records[number], table.use[0]
    if record["concept"] == ABSENT and record["size"] != ABSENT:
        record["size"], table.spare[use["n_spare"]] = ABSENT, number
        use["n_spare"] += 1


@inline
def enter(table: Generators, number: int) -> None:
    bucket = _bucket(table, wide(table.records[number]["hash"]))
    table.records[number]["chain"], table.buckets[bucket] = table.buckets[bucket], number


@inline
def leave(table: Generators, number: int) -> None:
    bucket, later = _bucket(table, wide(table.records[number]["hash"])), table.records[number]["chain"]
    earlier = table.buckets[bucket]
    if earlier == number:
        table.buckets[bucket] = later
        return
    while table.records[earlier]["chain"] != number:
        earlier = table.records[earlier]["chain"]
    table.records[earlier]["chain"] = later


@kernel
def _enter_all(table: Generators) -> None:
    for number in range(table.use[0]["n_numbered"]):
        if table.records[number]["concept"] != ABSENT:
            enter(table, number)


def no_generators() -> Generators:
    use, records, none = np.array([(1, 0)], USE), np.zeros(1, GENERATOR), np.zeros(0, np.uint32)
    records["size"] = records["concept"] = ABSENT
    return Generators(use, records, none, none, np.zeros(LONGEST_GENERATOR + 1, np.int32))


def with_room(table: Generators, n_more: int) -> Generators:
    if (needed := int(table.use[0]["n_numbered"]) + n_more) <= len(table.records):
        return table
    capacity = 1 << needed.bit_length()
    records, spare = with_capacity(table.records, capacity), with_capacity(table.spare, capacity)
    _enter_all(grown := table._replace(records=records, buckets=np.zeros(2 * capacity, np.uint32), spare=spare))
    return grown


@kernel
def _write_sets(records: Records, numbers: Indices, sets: Ragged) -> None:
    for position in range(len(numbers)):
        _write_items(records, wide(numbers[position]), member(sets, position))
        sort_codes(member(sets, position))


def sets_of(table: Generators, numbers: Indices) -> Ragged:
    offsets = offsets_of(table.records["size"][numbers])
    _write_sets(table.records, numbers, sets := Ragged(offsets, np.empty(offsets[-1], np.int32)))
    return sets


@kernel
def write_concepts(table: Generators, sets: Ragged, concepts: Codes) -> None:
    """For each itemset the concept that it generates, or ABSENT if it is no generator."""
    for position in range(len(concepts)):
        concepts[position] = table.records[number_of(table, member(sets, position))]["concept"]
