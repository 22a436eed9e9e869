"""Merging two halves, and the experiment of the merge paper's Figure 6."""

from fractions import Fraction
from functools import partial
from itertools import accumulate
from pathlib import Path

import rulebase
from benchmarks.data import at_automatic_counts, available, path_of, rows_of
from benchmarks.timing import best, once, pyfim_both, table

CASES = [
    ("T25I10D10K", 1600, {"min_count": 1}),
    ("retail", None, {"min_count": 88}),
    ("groceries", None, {"min_support": 0.001}),
    ("foodmart", None, {"min_count": 1}),
    ("baskets", None, {"min_support": 0.002}),
    ("tall survey", None, {"min_support": 0.2}),
    ("clicks", None, {"min_support": 0.0005}),
    ("symptoms", None, {"min_support": 0.01}),
]
FIGURE = Path(__file__).parent.parent / "docs" / "images" / "merging.svg"


def _row(name: str, n: int | None, threshold: dict) -> list:
    rows = rows_of(name)[:n]
    halves = [rulebase.mine(half, **threshold) for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :])]
    whole = rulebase.mine(rows, **threshold)
    assert rulebase.merge(*halves, method="lattices").concepts().equals(whole.concepts())
    lattices, default = (best(partial(rulebase.merge, *halves, method=method)) for method in ("lattices", "auto"))
    theirs, ours = pyfim_both(rows, whole.min_count), best(partial(rulebase.mine, rows, **threshold))
    return [
        name,
        whole.min_count,
        whole.n_concepts,
        lattices,
        theirs / lattices,
        default,
        theirs / default,
        ours / default,
    ]


def _figure(rows: list) -> None:
    """The time to keep the lattice current when the rows come in batches of 200."""
    from matplotlib.figure import Figure

    merged, streamed, sizes = [rulebase.mine([], min_count=1)], rulebase.mine([], min_count=1), range(200, 1601, 200)

    def merge(n: int) -> None:
        merged[0] = rulebase.merge(merged[0], rulebase.mine(rows[n - 200 : n], min_count=1), method="lattices")

    ways = {
        "mine each batch and merge it": merge,
        "add row by row": lambda n: [streamed.add([row]) for row in rows[n - 200 : n]],
        "mine again after each batch": lambda n: rulebase.mine(rows[:n], min_count=1),
    }
    times = {label: list(accumulate(once(partial(way, n)) for n in sizes)) for label, way in ways.items()}
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for label, series in times.items():
        axes.plot(sizes, series, marker="o", label=label)
    axes.set(xlabel="transactions of T25I10D10K, at min count 1", ylabel="cumulative seconds", ylim=0)
    axes.legend(frameon=False)
    figure.savefig(FIGURE, metadata={"Date": None, "Creator": None})
    table(["way", "seconds for 1,600 rows"], ([label, series[-1]] for label, series in times.items()))


def run() -> None:
    headings = ["data", "min count", "concepts", "lattices, s", "×against pyfim", "default, s", "×against pyfim"]
    table([*headings, "×against our mine"], (_row(*case) for case in available(CASES)))
    fresh = at_automatic_counts("fresh")
    shares = ((name, None, {"min_support": Fraction(count, len(rows_of(name)))}) for name, count in fresh)
    table(["not tuned on", *headings[1:], "×against our mine"], (_row(*case) for case in shares))
    if path_of("T25I10D10K"):
        rows = rows_of("T25I10D10K")[:1600]
        rulebase.mine(rows[:1], min_count=1).add(rows[:1])  # Loads the update kernels.
        _figure(rows)
