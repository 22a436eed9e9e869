"""A guessed key that starts again is asked about, and one that merely comes back is not."""

import csv
import random
from itertools import chain, zip_longest

import polars as pl
import pytest
from support.reading import baskets, read_as_advised

from rulebase._core.messages import InputError, for_command
from rulebase.readers import Plan, read

ITEMS = [f"{word} {size}" for word in ("tea", "jam", "bun", "egg", "fig", "ham", "oat") for size in "SML"]


def receipts(rng, numbers, **facts):
    """Each receipt as its lines."""
    sizes = [1, 2, 2, 3, 5]
    return [
        [{"receipt": number, **facts, "item": item} for item in rng.sample(ITEMS, rng.choice(sizes))]
        for number in numbers
    ]


def days(rng, n_days, n_a_day, **facts):
    return [
        receipt
        for day in range(1, n_days + 1)
        for receipt in receipts(rng, range(1, n_a_day() + 1), date=f"2026-03-{day:02}", **facts)
    ]


def in_turns(rng, *queues):
    """The elements of all queues, mixed at random but each in its order."""
    turns = list(map(iter, queues))
    order = [turn for turn, queue in zip(turns, queues, strict=True) for _ in queue]
    return [next(turn) for turn in rng.sample(order, len(order))]


def without(column, orders):
    return [[{name: cell for name, cell in line.items() if name != column} for line in order] for order in orders]


def two_shops(rng, first=1):
    return receipts(rng, range(1, 200), shop="North"), receipts(rng, range(first, first + 150), shop="South")


def stamped(orders):
    return [[line | {"date": f"{line['date']} 09:{at:02}"} for at, line in enumerate(order)] for order in orders]


def write(path, lines):
    lines = list(lines)
    with path.open("w", newline="") as stream:
        table = csv.DictWriter(stream, lines[0])
        table.writeheader()
        table.writerows(lines)
    return path


def items_of(orders):
    return sorted(sorted(line["item"] for line in order) for order in orders)


BY_DATE, BY_SHOP = {"transaction": ["receipt", "date"]}, {"transaction": ["receipt", "shop"]}
BY_RUN = {"transaction": ["receipt"], "repeats": "different"}
RESTARTS = {
    "daily": (lambda rng: days(rng, 28, lambda: 50), BY_DATE),
    "days of any length": (lambda rng: days(rng, 28, lambda: rng.randint(5, 90)), BY_DATE),
    "newest first": (lambda rng: days(rng, 9, lambda: rng.randint(30, 60))[::-1], BY_DATE),
    "tiny": (lambda rng: days(rng, 2, lambda: 3), BY_DATE),
    "void receipts": (lambda rng: [each for each in days(rng, 5, lambda: 60) if rng.random() < 0.8], BY_DATE),
    "late and brief": (lambda rng: days(rng, 2, iter([3000, 12]).__next__), BY_DATE),
    "a clock": (lambda rng: stamped(days(rng, 5, lambda: 40)), {"transaction": ["receipt"], "time": "date"}),
    "shop after shop": (lambda rng: list(chain(*two_shops(rng))), BY_SHOP),
    "shops in turns": (lambda rng: in_turns(rng, *two_shops(rng)), BY_SHOP),
    "shops that overlap": (lambda rng: in_turns(rng, *two_shops(rng, 150)), BY_SHOP),
    "shops by number": (lambda rng: sorted(chain(*two_shops(rng)), key=lambda each: each[0]["receipt"]), BY_SHOP),
    "shops and days": (
        lambda rng: in_turns(rng, *(days(rng, 4, lambda: 40, shop=shop) for shop in ("North", "South"))),
        {"transaction": ["receipt", "date", "shop"]},
    ),
    "no column": (lambda rng: without("date", days(rng, 28, lambda: 50)), BY_RUN),
    "no column, late": (lambda rng: without("date", days(rng, 2, iter([3000, 12]).__next__)), BY_RUN),
}


@pytest.mark.parametrize("name", RESTARTS)
def test_a_restart_is_asked_about_and_each_answer_holds(tmp_path, name):
    make, expected = RESTARTS[name]
    for seed in range(3):
        orders = make(random.Random(seed))
        path = write(tmp_path / "a.csv", chain(*orders))
        with for_command(), pytest.raises(InputError, match="\n  --transaction receipt --item item for") as refusal:
            read(path, Plan())
        assert refusal.value.offers[0].options == expected | {"item": "item"}
        assert sorted(map(sorted, baskets(read_as_advised(path)[0].transactions))) == items_of(orders)
        named = read(path, Plan.from_options(transaction="receipt")).transactions
        assert named.n == len({order[0]["receipt"] for order in orders})


def test_a_restart_in_a_later_file_a_frame_or_sorted_lines(tmp_path):
    rng = random.Random(0)
    plan = read(write(tmp_path / "a.csv", chain(*days(rng, 1, lambda: 50))), Plan()).plan
    lines = list(chain(*days(rng, 3, lambda: 50)))
    by_item = sorted(lines, key=lambda line: line["item"])
    frame = pl.DataFrame(lines).with_columns(pl.col("date").str.to_date())
    for data in (write(tmp_path / "b.csv", lines), write(tmp_path / "c.csv", by_item), frame):
        with pytest.raises(InputError, match=r"start again.*\n.*transaction=\['receipt', 'date'\]"):
            read(data, plan)
        assert read(data, plan, {"transaction": ["receipt", "date"]}).transactions.n == 150
    assert read(frame, Plan.from_options(time="date")).transactions.n == 150


def test_a_restart_without_a_header_and_with_a_list_on_each_line(tmp_path):
    orders = without("date", days(random.Random(0), 4, lambda: 300))
    (tmp_path / "a.csv").write_text("".join(f"{line['receipt']},{line['item']}\n" for line in chain(*orders)))
    with pytest.raises(InputError, match=r"start again.*\n.*header=False"):
        read(tmp_path / "a.csv", Plan.from_options(item=2))
    lists = pl.DataFrame(list(chain(*orders))).with_columns(pl.concat_list("item"))
    with pytest.raises(InputError, match="start again"):
        read(lists, Plan.from_options(item="item", layout="lines"))


def in_groups(orders, size):
    return [orders[start : start + size] for start in range(0, len(orders), size)]


def by_halves(orders):
    return [line for half in (slice(2), slice(2, None)) for order in orders for line in order[half]]


ORDINARY = {
    "two open orders": lambda rng, orders: chain(*(in_turns(rng, *group) for group in in_groups(orders, 2))),
    "many open orders": lambda rng, orders: chain(*(in_turns(rng, *group) for group in in_groups(orders, 40))),
    "a line of each in turn": lambda rng, orders: filter(None, chain(*zip_longest(*orders))),
    "rounds": lambda rng, orders: chain(*map(by_halves, in_groups(orders, 6))),
    "shuffled": lambda rng, orders: in_turns(rng, *orders),
    "by item": lambda rng, orders: sorted(chain(*orders), key=lambda line: line["item"]),
    "by size of item": lambda rng, orders: sorted(chain(*orders), key=lambda line: line["item"][-1]),
    "a few late lines": lambda rng, orders: sorted(chain(*orders), key=lambda _: rng.random() < 0.03),
    "stays": lambda rng, orders: (
        line | {"date": f"2026-03-{at + 1:02}"} for order in orders for at, line in enumerate(order)
    ),
}


@pytest.mark.parametrize("n", [30, 600])
@pytest.mark.parametrize("name", ORDINARY)
def test_a_key_that_only_comes_back_is_one_transaction(tmp_path, name, n):
    for seed in range(3):
        rng = random.Random(seed)
        orders = [
            [line | {"Menge": rng.choice([1, 1, 2]), "Pos": at} for at, line in enumerate(order)]
            for at in range(n)
            for order in receipts(rng, [at], date=f"2026-03-{at // 25 + 1:02}", shop=rng.choice("NS"))
        ]
        path = write(tmp_path / "a.csv", ORDINARY[name](rng, orders))
        transactions = read(path, Plan.from_options(item="item")).transactions
        assert sorted(map(sorted, baskets(transactions))) == items_of(orders)


def test_a_second_shop_that_opens_after_the_first_rows_with_the_same_numbers(tmp_path):
    rng = random.Random(0)
    north, south = (receipts(rng, range(first, 1500), shop=shop) for first, shop in ((0, "North"), (800, "South")))
    orders = sorted(north + south, key=lambda order: order[0]["receipt"] + 2.5 * (order[0]["shop"] == "South"))
    reading, advice = read_as_advised(write(tmp_path / "a.csv", chain(*orders)))
    assert advice == BY_SHOP | {"item": "item"}
    assert sorted(map(sorted, baskets(reading.transactions))) == items_of(orders)


def test_lines_sorted_by_department_within_each_receipt_are_not_asked_about():
    orders = receipts(random.Random(0), range(300))
    lines = [line | {"kind": line["item"][0] < "h"} for line in chain(*orders)]
    frame = pl.DataFrame(lines).sort("receipt", "kind").cast({"kind": pl.String})
    assert read(frame, Plan()).transactions.n == 300


def test_days_whose_receipts_take_turns_throughout_a_long_file(tmp_path):
    orders = days(random.Random(0), 2, lambda: 900)
    orders.sort(key=lambda order: order[0]["receipt"] + 1.5 * order[0]["date"].endswith("2"))
    assert read_as_advised(write(tmp_path / "a.csv", chain(*orders)))[1] == BY_DATE | {"item": "item"}
