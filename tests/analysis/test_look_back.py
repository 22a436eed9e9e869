"""An add looks back, knows what is usual, and tells each shift once."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import rulebase

MONDAY, SUNDAY = date(2026, 1, 5), 6
ROLES = {"transaction": "Receipt", "item": "Item", "time": "Date", "customer": "Card", "value": "Price"}
ITEMS = np.array([f"i{item}" for item in range(30)])


class Shop:
    """Each item is in a tenth of the baskets and costs its number plus 1. `held` is [basket, item]."""

    def __init__(self, n_days, a_day=120, seed=0):
        self.rng, n = np.random.default_rng(seed), n_days * a_day
        self.day, self.card = np.arange(n) // a_day, self.rng.integers(0, 3000, n)
        self.store, self.held = self.rng.choice(["north", "south"], n), self.rng.random((n, len(ITEMS))) < 0.1
        self.is_open = np.ones(n, np.bool_)

    def sells(self, item, share, where):
        self.held[:, item] = np.where(where, self.rng.random(len(self.day)) < share, self.held[:, item])

    def lines(self, start, stop):
        rows, items = np.nonzero(self.held & ((start <= self.day) & (self.day < stop) & self.is_open)[:, None])
        columns = {"Receipt": rows, "Item": ITEMS[items], "Date": np.datetime64(MONDAY) + self.day[rows]}
        return pl.DataFrame(columns | {"Card": self.card[rows], "Store": self.store[rows], "Price": items + 1.0})

    def model(self, stop, **options):
        return rulebase.mine(self.lines(0, stop), min_support=0.5, **ROLES | {"within": "Store"} | options)

    def last_add(self, start, **options):
        return self.model(start, **options).add(self.lines(start, np.inf))

    def nights(self, start, every=1):
        """All shifts of all adds, each with the last day that its add brought."""
        model, days = self.model(start), range(start, self.day[-1] + 1, every)
        batches = ((day + every - 1, lines) for day in days if (lines := self.lines(day, day + every)).height)
        return pl.concat(model.add(lines).shifts().with_columns(night=day) for day, lines in batches)


def told(shifts):
    rows = shifts.filter(~pl.col("ongoing")).select("kind", "antecedent", "consequent", "also").iter_rows()
    return sorted((kind, *sorted(left + right + also)) for kind, left, right, also in rows)


def about(shifts, item):
    return shifts.filter(pl.concat_list("antecedent", "consequent").list.contains(item))


@pytest.fixture(scope="module")
def eventful():
    shop = Shop(84)
    shop.is_open = shop.day % 7 != SUNDAY
    shop.sells(0, 0.04, True)
    shop.sells(0, 0, (shop.day >= 58) & (shop.day < 72))
    shop.sells(1, 0.3, shop.day >= 60)
    shop.sells(2, np.interp(shop.day, [50, 84], [0.1, 0.02]), True)
    shop.sells(3, np.interp(shop.day, [50, 84], [0.1, 0.22]), True)
    shop.sells(5, 0.9, shop.held[:, 4] & (shop.day >= 63))
    shop.sells(7, np.interp(shop.day, [50, 84], [0.1, 0.6]), shop.held[:, 6])
    return shop


PLANTED = [
    ("fall ended", "i0"),
    ("less common", "i2"),
    ("link appeared", "i4", "i5"),
    ("link appeared", "i6", "i7"),
    ("more common", "i1"),
    ("more common", "i3"),
    ("vanished", "i0"),
]


@pytest.fixture(scope="module")
def nightly(eventful):
    return eventful.nights(56)


def test_sudden_and_slow_shifts_are_each_told_once(nightly):
    assert told(nightly) == PLANTED


def test_a_stock_out_is_dated_then_ongoing_and_its_end_is_news(eventful, nightly):
    gone, *later, back = about(nightly, "i0").to_dicts()
    trading_days = [day for day in range(58, gone["night"] + 1) if day % 7 != SUNDAY]
    assert (gone["since"], gone["days"]) == (MONDAY + timedelta(58), len(trading_days))
    assert 1 < gone["days"] <= 6
    assert gone["usual_week"] == pytest.approx(6 * 120 * 0.04, rel=0.2)
    assert gone["worth"] == pytest.approx(-gone["days"] * 120 * 0.04, rel=0.3)
    assert gone["antecedent_count_after"] == eventful.lines(58, gone["night"] + 1)["Receipt"].n_unique()
    assert {row["night"] for row in later if row["ongoing"]} >= set(range(gone["night"] + 1, 72)) - {62, 69}
    assert (back["kind"], back["ongoing"]) == ("fall ended", False)
    assert 72 <= back["night"] <= 73


def test_weekly_batches_tell_the_same(eventful):
    weekly = eventful.nights(56, every=7)
    assert told(weekly) == PLANTED
    assert about(weekly, "i1")["since"][0] == MONDAY + timedelta(60)


def test_without_times_it_looks_back_over_the_last_adds():
    shop = Shop(32)
    shop.sells(0, 0.03, True)
    shop.sells(0, 0, shop.day >= 24)
    baskets = [[list(ITEMS[row]) for row in shop.held[shop.day == day]] for day in range(32)]
    model = rulebase.mine([row for day in baskets[:24] for row in day], min_support=0.5)
    shifts = [model.add(day).shifts() for day in baskets[24:]]
    assert (shifts[0].height, told(pl.concat(shifts))) == (0, [("vanished", "i0")])
    assert shifts[-1].select("ongoing", "since", "antecedent_count_after").rows() == [(True, None, 8 * 120)]


def test_a_weekly_rhythm_and_single_customers_make_no_news():
    shop = Shop(80)
    shop.sells(0, 0.5, shop.day % 7 == SUNDAY)
    shop.sells(1, 0, shop.day % 7 >= SUNDAY - 1)
    shop.sells(3, 0.9, shop.held[:, 2] & (shop.day % 7 == 4))
    for day in range(2, 80, 3):
        orders = (shop.day == day) & (shop.rng.random(len(shop.day)) < 0.25)
        shop.card[orders] = 5000 + day
        shop.sells(4 + day % 26, 1, orders)
    assert shop.nights(60)["night"].n_unique() <= 1
    sunday, one_customer = shop.lines(62, 63), shop.lines(65, 66)
    assert ("more common", "i0") in told(shop.model(62, time=False).add(sunday).shifts())
    assert ("more common", "i17") in told(shop.model(65, customer=False).add(one_customer).shifts())


def test_an_item_that_one_customer_stopped_buying_is_no_shift():
    shop = Shop(40)
    regular = shop.rng.random(len(shop.day)) < 0.05
    shop.card[regular], shop.held[:, 0] = 5000, regular & (shop.day < 34)
    assert told(shop.last_add(34).shifts()) == []
    assert told(shop.last_add(34, customer=False).shifts()) == [("vanished", "i0")]


def test_a_rise_does_not_end_on_the_weekdays_without_sales():
    shop = Shop(45)
    shop.sells(0, 0.4, shop.day >= 37)
    shop.sells(0, 0, shop.day % 7 >= SUNDAY - 1)
    assert told(shop.nights(37)) == [("more common", "i0")]


def test_the_end_of_a_promotion_is_one_line_and_no_fall():
    shop = Shop(56)
    shop.sells(0, 0.5, (shop.day >= 35) & (shop.day < 44))
    assert told(shop.nights(35, every=3)) == [("more common", "i0"), ("rise ended", "i0")]


def test_a_slow_sellers_rise_ends_too():
    shop = Shop(74)
    shop.sells(0, 0.012, True)
    shop.sells(0, 0, (shop.day < 34) | (shop.day >= 58))
    assert told(shop.nights(56, every=3)) == [("appeared", "i0"), ("rise ended", "i0")]


def test_an_item_that_one_channel_takes_up_has_no_new_link_with_that_channels_postage():
    shop = Shop(35)
    is_web = shop.rng.random(len(shop.day)) < 0.2
    shop.store[is_web], shop.held[:, 0] = "web", is_web
    shop.sells(1, 0.6, is_web & (shop.day >= 28))
    assert told(shop.last_add(28).shifts()) == [("more common", "i1")]
    assert told(shop.last_add(28, within=False).shifts()) == [("link appeared", "i0", "i1")]


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("Large picnic basket", ["replaced"]),
        ("Picnic themed paper napkins", ["vanished", "more common"]),
        ("Picnic blanket", ["vanished", "more common"]),
    ],
)
def test_without_groups_only_a_like_name_is_a_successor(name, kinds):
    shop = Shop(35)
    shop.sells(0, 0, shop.day >= 28)
    shop.sells(1, 0.2, shop.day >= 28)
    names = pl.col("Item").replace({"i0": "Small picnic basket", "i1": name})
    old, new = (shop.lines(*days).with_columns(names) for days in ((0, 28), (28, 35)))
    assert set(rulebase.mine(old, **ROLES).add(new).shifts()["kind"]) == set(kinds)


def test_families_fold_and_the_largest_sum_comes_first():
    shop = Shop(35)
    for item, share in {0: 0.4, 10: 0.22, 11: 0.22, 12: 0.22, 20: 0, 21: 0.2, 29: 0.03}.items():
        shop.sells(item, share, shop.day >= 28)
    groups = {item: item for item in ITEMS} | dict.fromkeys(ITEMS[10:13], "tea") | dict.fromkeys(ITEMS[20:23], "jam")
    change = shop.last_add(28, group=groups)
    shifts = change.shifts()
    assert told(shifts) == [
        ("less common", "i29"),
        ("more common", "i0"),
        ("more common", "i10", "i11", "i12"),
        ("replaced", "i20"),
    ]
    assert about(shifts, "i20")["replaced_by"].to_list() == [["i21"]]
    assert shifts["worth"].abs().is_sorted(descending=True)
    assert shifts["worth"][0] == pytest.approx(7 * 120 * 0.12 * (11 + 12 + 13), rel=0.25)
    (cheap,) = about(shifts, "i0").to_dicts()
    assert cheap["worth"] == pytest.approx(cheap["count_after"] - cheap["expected"])
    assert cheap["customers"] == shop.lines(28, 35).filter(Item="i0")["Card"].n_unique()
    between = change.shifts(between_groups=True)
    assert told(between) == [("less common", "i29"), ("more common", "i0"), ("more common", "tea")]


def test_a_store_that_opens_or_stops_is_one_line():
    shop = Shop(32)
    shop.sells(0, 0.6, shop.store == "north")
    shop.store[(shop.day >= 28) & (shop.store == "north")] = "east"
    for item, share in {0: 0.1, 1: 0.7, 2: 0}.items():
        shop.sells(item, share, shop.store == "east")
    shifts = shop.nights(28)
    news = shifts.filter(~pl.col("ongoing")).select("kind", "place", "since").sort("kind")
    assert news.rows() == [(f"place {kind}", place, MONDAY + timedelta(28)) for kind, place in PLACES]
    assert shifts["place"].null_count() == 0
    assert {("less common", "i0"), ("more common", "i1")} <= set(told(shop.last_add(28, within=False).shifts()))


PLACES = [("opened", "east"), ("stopped", "north")]


def test_files_that_come_late_or_store_by_store_or_without_times_bring_no_false_news():
    shop = Shop(40)
    shop.sells(0, 0, shop.day >= 33)
    shop.sells(1, 0.6, shop.day == 39)
    model = rulebase.mine(shop.lines(0, 30).rename({"Card": "Customer"}), transaction="Receipt", item="Item")
    last = [shop.lines(day, day + 1).filter(Store=store) for day in (37, 38) for store in ("north", "south")]
    batches = [shop.lines(31, 37), shop.lines(30, 31), *last, shop.lines(39, 40).drop("Date")]
    news = [told(model.add(lines.rename({"Card": "Customer"})).shifts()) for lines in batches]
    assert news == [[("vanished", "i0")], [], [], [], [], [], [("more common", "i1")]]


def test_a_repeated_add_tells_its_news_again_and_a_repeated_removal_none(tmp_path):
    shop = Shop(30)
    shop.sells(0, 0.5, shop.day >= 28)
    shop.sells(1, 0.5, shop.day >= 29)
    (model := shop.model(28)).add(shop.lines(28, 29))
    first = model.add(shop.lines(29, 30)).shifts()
    model.save(tmp_path / "shop.rb")
    again = (model := rulebase.load(tmp_path / "shop.rb")).add(shop.lines(29, 30)).shifts()
    assert (told(first), first.height) == ([("more common", "i1")], 2)
    assert again.equals(first)
    shop.lines(28, 29).write_csv(day := tmp_path / "day.csv")
    assert model.remove_data(day).transactions().height
    assert model.remove_data(day).shifts().is_empty()


@pytest.mark.parametrize("since", ["2026-02-02", date(2026, 2, 2), "2026-02-01 12:00"])
def test_contrast_takes_a_date(eventful, since):
    model = eventful.model(70)
    shifts = rulebase.contrast(model, since=since)
    assert about(shifts, "i1")["antecedent_count_after"].to_list() == [eventful.lines(28, 70)["Receipt"].n_unique()]


@pytest.mark.parametrize(
    ("since", "message"),
    [("2026-13-01", "as in"), ("1.2.2026", "as in"), ("2027-01-01", "earlier"), ("2025-01-01", "older")],
)
def test_contrast_refuses_a_date_that_splits_nothing(since, message):
    with pytest.raises(rulebase.InputError, match=message):
        rulebase.contrast(Shop(3).model(3), since=since)


def test_a_segment_is_not_told_by_the_habits_of_one_household():
    shop = Shop(30)
    shop.store = np.char.add("s", (shop.card % 10).astype(str))
    for store in range(10):
        household = (shop.store == f"s{store}") & (shop.rng.random(len(shop.day)) < (0.3 if store else 1))
        shop.card[household] = 5000 + store
        shop.sells(store, 0.9, household)
    shop.sells(20, 0.4, shop.store == "s3")
    lines = shop.lines(0, 30)
    rises = rulebase.contrast(lines, by="Store", **ROLES).filter(pl.col("worth") > 0)
    assert rises.select("group", "consequent").rows() == [("s3", ["i20"])]
    assert rulebase.contrast(lines, by="Store", **ROLES | {"customer": False}).filter(kind="more common").height >= 10

    alone = rulebase.contrast(lines, by="Store=s3", **ROLES)
    assert alone.select("group", "consequent").rows() == [("s3", ["i20"])]
    assert alone["p_chance"][0] == pytest.approx(rises["p_chance"][0] / 10, rel=0.5, abs=0)
    with pytest.raises(rulebase.InputError, match="value of Store"):
        rulebase.contrast(lines, by="Store=s33", **ROLES)
    with pytest.raises(rulebase.InputError, match="one customer"):
        rulebase.contrast(lines, by="Card", **ROLES)
    assert rulebase.contrast(lines, by="Card=5000", **ROLES | {"customer": False})["consequent"][0].to_list() == ["i0"]
