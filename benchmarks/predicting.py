"""Rules for one outcome: held-out F1 and time, against a small tree, RIPPER and pysubgroup.

Each table is halved three times: into even and odd rows, and twice at random. Every tool learns on one half and is
scored on the other. The classifier and scikit-learn's tree of 12 leaves get the cut-off that is best on their training
rows. The list of `predictors`, RIPPER (wittgenstein) and pysubgroup (beam search, the best 5 of depth 3 by weighted
relative accuracy, 10 bins) call a row a case if any of their rules holds. The two peers are slow, so they and the
ratios to them use the first halving alone. Our constants were chosen on the first six tables and on 14 more
from UCI that are not run here.

Time is from a frame in memory to the rules. The last table is of a made-up outcome with three planted rules.

The ARFF tables are from the UCI repository, telco is IBM's sample of customer churn, and the other three are from R's
modeldata. pysubgroup asks for an old NumPy but runs on ours: install it with --no-deps, beside statsmodels.
"""

import os
import warnings
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl

import rulebase
from benchmarks.timing import best, once, table
from rulebase.readers import Plan, read_table

# Each with its file, its outcome's column and value, and any column that only identifies a row.
TUNED = [
    ("files/hypothyroid.arff", "Class", "primary_hypothyroid"),
    ("files/credit-g.arff", "class", "bad"),
    ("tables/telco.csv", "Churn", "Yes", "customerID"),
    ("tables/diabetes.arff", "class", "tested_positive"),
    ("tables/spambase.arff", "class", "1"),
    ("tables/vehicle.arff", "Class", "saab"),
]
UNTUNED = [
    ("tables/mlc_churn.csv", "churn", "yes"),
    ("tables/credit_data.csv", "Status", "bad"),
    ("tables/attrition.csv", "Attrition", "Yes"),
    ("tables/credit-a.arff", "class", "+"),
    ("tables/page-blocks.arff", "class", "5"),
    ("tables/kr-vs-kp.arff", "class", "nowin"),
]


def path_of(file: str) -> Path:
    return Path(os.environ.get("RULEBASE_DATA", ""), file)


def f1(truth: np.ndarray, guess: np.ndarray) -> float:
    return float(2 * (truth & guess).sum() / (truth.sum() + guess.sum()))


def by_cut_off(model: object, rows: object, truth: np.ndarray, seen: np.ndarray) -> np.ndarray:
    chances = model.fit(rows[seen.nonzero()[0]], truth[seen]).predict_proba(rows)[:, 1]
    return chances >= max(np.unique(chances[seen]), key=lambda cut: f1(truth[seen], chances[seen] >= cut))


def tree(rows: pl.DataFrame, truth: np.ndarray, seen: np.ndarray) -> np.ndarray:
    from sklearn.tree import DecisionTreeClassifier

    numbers = rows.to_dummies(pl.selectors.string()).cast(pl.Float64).to_numpy()
    return by_cut_off(DecisionTreeClassifier(max_leaf_nodes=12, random_state=0), numbers, truth, seen)


def classifier(rows: pl.DataFrame, truth: np.ndarray, seen: np.ndarray) -> np.ndarray:
    from rulebase.sklearn import RuleClassifier

    return by_cut_off(RuleClassifier(), rows, truth, seen)


def short_list(rows: pl.DataFrame, truth: np.ndarray, seen: np.ndarray) -> np.ndarray:
    rules = rulebase.predictors(rows.with_columns(outcome=truth).filter(seen), "outcome=true", holdout=0)
    return np.isin(np.arange(rows.height), rulebase.matches(rules, rows, layout="categorical")["row"])


def ripper(rows: pl.DataFrame, truth: np.ndarray, seen: np.ndarray) -> np.ndarray:
    import wittgenstein

    model, frame = wittgenstein.RIPPER(random_state=0), for_peers(rows)
    model.fit(frame[seen], truth[seen].astype(int), pos_class=1)
    return np.array(model.predict(frame), bool)


def for_peers(rows: pl.DataFrame) -> object:
    """They cannot take a column without any value."""
    return (
        rows.to_pandas()
        .dropna(axis=1, how="all")
        .apply(lambda each: each.astype(object) if each.dtype == "str" else each)
    )


def subgroups(frame: object) -> list:
    import pysubgroup as ps

    selectors = ps.create_selectors(frame, nbins=10, ignore=["outcome"])
    task = ps.SubgroupDiscoveryTask(frame, ps.BinaryTarget("outcome", True), selectors, ps.WRAccQF(), 5, depth=3)
    return [rule for _, rule, *_ in ps.BeamSearch().execute(task).results]


def compared(path: str, column: str, value: str, *identifiers: str) -> list:
    whole = read_table(path_of(path), Plan())
    rows, truth = whole.drop(column, *identifiers), (whole[column].cast(pl.String) == value).to_numpy()
    orders = [np.arange(rows.height), *(np.random.default_rng(seed).permutation(rows.height) for seed in (0, 1))]
    halves = [order % 2 == 0 for order in orders]
    ours, listed, trees = (
        [f1(truth[~seen], tool(rows, truth, seen)[~seen]) for seen in halves] for tool in (classifier, short_list, tree)
    )
    seen, frame = halves[0], for_peers(rows).assign(outcome=truth)
    found = []
    import_module("pysubgroup")  # Its import is not to be timed.
    their_time = once(lambda: found.extend(subgroups(frame[seen])))
    our_time = best(partial(rulebase.predictors, frame[seen], "outcome=true"), 2)
    guesses = ripper(rows, truth, seen), np.any([rule.covers(frame) for rule in found], axis=0)
    peers = [f1(truth[~seen], guess[~seen]) for guess in guesses]
    means = [float(np.mean(each)) for each in (ours, listed, trees)]
    ratios = [means[0] / means[2], means[1] / means[2], ours[0] / max(peers), listed[0] / max(peers)]
    return [path_of(path).stem, *means, *peers, *ratios, their_time / our_time]


def made_up(n: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    numbers, codes = random.normal(size=(10, n)).round(3), random.integers(0, 6, (10, n))
    planted = (numbers[0] > 1) & (codes[0] == 0) | (numbers[1] < -1.5) & (numbers[2] > 0) | (codes[1] + codes[2] == 0)
    columns = {f"number{i}": each for i, each in enumerate(numbers)}
    columns |= {f"code{i}": pl.Series(list("abcdef")).gather(each) for i, each in enumerate(codes)}
    return pl.DataFrame(columns | {"outcome": random.random(n) < np.where(planted, 0.7, 0.02)})


def scaling(n: int) -> list:
    seconds = best(partial(rulebase.predictors, made_up(n), "outcome=true"), 1)
    return [n, seconds, 1e6 * seconds / n]


def run() -> None:
    rulebase.predictors(made_up(1000), "outcome=true")
    headings = ["classifier", "list", "tree", "RIPPER", "pysubgroup", "×classifier to tree", "×list to tree"]
    headings += ["×classifier to the better peer", "×list to the better peer", "×faster than pysubgroup"]
    with warnings.catch_warnings(action="ignore"):
        for title, cases in (("tuned on", TUNED), ("not tuned on", UNTUNED)):
            table([title, *headings], (compared(*case) for case in cases if path_of(case[0]).exists()))
    table(["rows", "seconds", "seconds a million rows"], map(scaling, (10_000, 100_000, 1_000_000)))
