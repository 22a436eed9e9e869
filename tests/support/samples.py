"""Baskets, tables and shops that have no links but those that are planted."""

import numpy as np
import polars as pl


def shuffled(rows, seed, rounds=30, strata=0):
    """Curveball trades (Strona et al., 2014): every basket keeps its size, and every item its count in each stratum."""
    rng = np.random.default_rng(seed)
    sizes = np.array([len(row) for row in rows])
    labels, items = np.unique([item for row in rows for item in row], return_inverse=True)
    owners = np.arange(len(rows)).repeat(sizes)
    for _ in range(rounds):
        places = np.argsort(np.argsort(strata + rng.random(len(rows)))) + rng.integers(2)
        pair = (places // 2 + strata)[owners]  # Neighbours from two strata get two numbers.
        _, kind, times = np.unique(pair * len(labels) + items, return_inverse=True, return_counts=True)
        free = np.flatnonzero(times[kind] == 1)
        places, dealt = (free[np.argsort(pair[free] + rng.random(len(free)))] for _ in range(2))
        items[places] = items[dealt]
    return [each.tolist() for each in np.split(labels[items], sizes.cumsum()[:-1])]


def baskets(seed, n=2000, n_items=60, spread=1.0, skew=1.0, level=-3.0):
    """Baskets whose sizes differ by `spread` and whose items by `skew`, in log odds. Items are otherwise unlinked."""
    rng = np.random.default_rng(seed)
    odds = level + rng.normal(0, spread, (n, 1)) + rng.normal(0, skew, n_items)
    return [np.flatnonzero(row).tolist() for row in rng.logistic(size=odds.shape) < odds]


def drawn(seed, n=10_000, n_items=200):
    """Baskets filled by drawing items by popularity, where common items gain more from size than rare ones."""
    rng = np.random.default_rng(seed)
    return [sorted(set((n_items * rng.random(size) ** 3).astype(int).tolist())) for size in rng.geometric(1 / 8, n)]


def table(seed, n=3000, n_columns=6, missing=0.0):
    """Independent columns of two to four values, as `column=value` items."""
    rng = np.random.default_rng(seed)
    columns = [rng.choice(k, n, p=rng.dirichlet([1] * k)) for k in rng.integers(2, 5, n_columns)]
    return [
        [f"c{c}={value}" for c, value in enumerate(row) if rng.random() >= missing]
        for row in zip(*columns, strict=True)
    ]


def shop(seed, n=4000, n_items=40, habits=0.0, seasons=0.0, stores=0.0, links=()):
    """Order lines of 300 customers, 12 weeks and 4 stores. A tenth of the baskets have no customer.

    Each item has odds of its own with each customer, in each week, and in each store and channel. The three arguments
    say how far those differ, in logs. Each link is `(left, right, where)`: the left items bring the right one along,
    in the baskets that `where` picks from a frame of them.
    """
    rng = np.random.default_rng(seed)
    customer, day = (300 * rng.random(n) ** 2).astype(int), np.sort(rng.integers(0, 84, n))
    is_known, store = rng.random(n) < 0.9, np.where(rng.random(n) < 0.8, customer % 4, rng.integers(0, 4, n))
    odds = rng.normal(-3, 0.5, n_items) + rng.normal(0, 0.6, (n, 1))
    odds += rng.normal(0, habits, (300, n_items))[customer] * is_known[:, None]
    odds += rng.normal(0, seasons, (12, n_items))[day // 7] + rng.normal(0, stores, (8, n_items))[2 * store + is_known]
    held = rng.logistic(size=odds.shape) < odds
    facts = pl.DataFrame({"order": range(n), "card": customer, "day": day, "store": store}).with_columns(
        card=pl.when(pl.Series(is_known)).then("card"), day=pl.date(2026, 1, 5) + pl.duration(days="day")
    )
    for left, right, where in links:
        held[:, right] |= (
            held[:, left].all(axis=1) & facts.with_columns(is_in=where)["is_in"].fill_null(False).to_numpy()
        )
    orders, items = held.nonzero()
    return facts[orders].with_columns(item=items, price=1.0 + items % 7)


SHOP = {"transaction": "order", "item": "item", "customer": "card", "time": "day", "within": "store", "value": "price"}
