"""Recommendations: the hit rate at 10 against four simple baselines, and baskets a second.

A fifth of the baskets is held out at random. One item is hidden from each of them that has two or more, and a hit
is that item among the ten that a method offers for the rest. Every method sees the same trials, 3,000 of them, for
which a small file's baskets are used several times. The baselines are popularity, the sum of item-item cosines, the
sum of their cubes, and the best pair confidence smoothed as both / (left + 5); popularity breaks their ties.
The method's constants were chosen on the first four files and five that are not run here. Of the others, msweb is the
UCI repository's log of visits to Microsoft's site, and epub is a log of downloads from R's arules.

Speed is for all the training baskets at once, links included, against `method="rules"`, which ranks by the
best listed rule at the threshold that rulebase chose.
"""

from concurrent.futures import ProcessPoolExecutor
from copy import copy
from functools import partial
from multiprocessing import get_context

import numpy as np

import rulebase
from benchmarks.data import baskets, path_of, rows_of
from benchmarks.timing import best, table

TUNED, UNTUNED = ["groceries", "invoices", "bms2", "retail"], ["market", "bakery", "msweb", "epub"]
TOP, TRIALS = 10, 3000


def split(name: str) -> tuple[list, list, list]:
    """The training baskets, the test baskets less an item, and those items."""
    rows, random = rows_of(name), np.random.default_rng(1)
    held = random.random(len(rows)) < 0.2
    tests = [row for row, is_held in zip(rows, held, strict=True) if is_held and len(row) > 1]
    tests = [tests[i] for i in np.resize(random.permutation(len(tests)), TRIALS)]
    hidden = [row[random.integers(len(row))] for row in tests]
    shown = [[item for item in row if item != gone] for row, gone in zip(tests, hidden, strict=True)]
    return [row for row, is_held in zip(rows, held, strict=True) if not is_held], shown, hidden


def baselines(training: list, shown: list, hidden: list) -> list[float]:
    from sklearn.preprocessing import MultiLabelBinarizer

    coder = MultiLabelBinarizer(sparse_output=True)
    matrix = coder.fit_transform(training)
    code, both = {item: number for number, item in enumerate(coder.classes_)}, (matrix.T @ matrix).tocsr()
    counts, hits = both.diagonal(), np.zeros(4)
    for basket, gone in zip(shown, hidden, strict=True):
        if gone not in code:
            continue
        held, scores = [code[item] for item in basket if item in code], np.zeros((4, len(code)))
        for item in held:
            span = slice(*both.indptr[item : item + 2])
            others, together = both.indices[span], both.data[span]
            cosines = together / np.sqrt(counts[item] * counts[others])
            scores[1, others] += cosines
            scores[2, others] += cosines * cosines * cosines
            scores[3, others] = np.maximum(scores[3, others], together / (counts[item] + 5))
        scores[:, held] = -1
        own = scores[:, [code[gone]]]
        ahead = (scores > own) | ((scores == own) & (counts > counts[code[gone]]))
        hits += ahead.sum(axis=1) < TOP
    return (hits / len(hidden)).tolist()


def quality(name: str) -> list:
    training, shown, hidden = split(name)
    offers = rulebase.mine(training, min_support=1.0).recommend(shown, TOP)
    ours = sum(hidden[basket] == item for basket, item in offers["basket", "item"].rows()) / len(hidden)
    others = baselines(training, shown, hidden)
    return [name, *others, ours, ours / max(others)]


def with_learning(model: rulebase.Model, rows: list) -> float:
    """A model keeps its links, so each run asks a new one."""
    return best(lambda: copy(model).recommend(rows), 2)


def first_and_second_call(n: int) -> list[float]:
    """Seconds for all of a model's baskets. The second call has the links, and memory that the first has freed."""
    rows = baskets(n).to_list()
    rulebase.mine(rows[:1000]).recommend(rows[:1000])
    model = rulebase.mine(rows, min_count=n // 10_000)
    return [best(partial(model.recommend, rows), 1) for _ in range(2)]


def growth() -> list[list]:
    """Each size has its own processes, so that the small one too gets its memory from the system."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        seconds = [np.median(list(pool.map(first_and_second_call, [n] * 3)), 0).tolist() for n in (200_000, 2_000_000)]
    return [[call, few, many, many / few] for call, few, many in zip(("first", "second"), *seconds, strict=True)]


def speed(name: str) -> list:
    rows = rows_of(name)
    model = rulebase.mine(rows)
    model.recommend(rows[:1], method="rules")
    combined = with_learning(model, rows)
    listed = best(partial(model.recommend, rows, method="rules"), 1)
    return [name, len(rows) / combined, len(rows) / listed, listed / combined]


def run() -> None:
    for title, names in (("tuned on", TUNED), ("not tuned on", UNTUNED)):
        headings = [title, "popularity", "cosine", "cosine cubed", "confidence", "rulebase", "×against the best"]
        table(headings, map(quality, filter(path_of, names)))
    headings = ["data", "baskets a second", "by the best listed rule", "×faster"]
    table(headings, map(speed, filter(path_of, ["groceries", "invoices", "bms2", "retail", "chess"])))
    table(["call", "200,000 baskets", "2,000,000 baskets", "×as long"], growth(), mean=False)
