"""The report: the time to write it, the size of its file, and the time to open and filter it in each browser.

Writing starts from a mined model, after a first call that loads the kernels. Opening runs from a blank tab until the
table can be used. A search runs from the keystroke until the browser has drawn the table and both plots; the figure is
the slowest of several searches, each taken as its median of three rounds. A browser that is missing is left out.
"""

import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from tests.support.browser import BROWSERS, DESKTOP, Page, browser, programs

import rulebase
from benchmarks.data import path_of, rows_of
from benchmarks.timing import once, table

_SEARCHES = ["1", "12", "1, 2", "7", "nothing", ""]
_TIMED_SEARCH = """const [text, done] = arguments, box = document.getElementById("has"), start = performance.now();
  box.value = text;
  box.dispatchEvent(new Event("input", { bubbles: true }));
  requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));"""


def _baskets() -> list[list[str]]:
    """Each basket is most of two popular bundles of products, and some strays."""
    random = np.random.default_rng(0)
    bundles = [random.choice(500, random.integers(3, 9), replace=False) for _ in range(300)]
    popularity = 1 / np.arange(5, 5 + len(bundles))
    baskets = []
    for first, second in random.choice(len(bundles), (20_000, 2), p=popularity / popularity.sum()):
        products = np.concatenate([bundles[first], bundles[second], random.choice(500, 2)])
        baskets.append([f"product {number:03}" for number in products[random.random(len(products)) < 0.8]])
    return baskets


def _models() -> Iterator[tuple[str, rulebase.Model]]:
    yield "bundles of products", rulebase.mine(_baskets(), min_count=10)
    yield "one row of 30,000 items", rulebase.mine([list(range(30_000)), [0, 1], [1, 2]], min_count=1)
    if path_of("mushroom"):
        yield "mushroom", rulebase.mine(rows_of("mushroom"), min_count=81)


def _in_browser(name: str, path: Path) -> list[float]:
    with browser(name, path.parent) as driver:
        (page := Page(driver)).resize(DESKTOP)
        seconds = once(partial(page.load, f"{path.as_uri()}#list=rules&at=rules"))
        rounds = [[driver.execute_async_script(_TIMED_SEARCH, text) for text in _SEARCHES] for _ in range(3)]
    return [seconds, float(max(map(statistics.median, zip(*rounds, strict=True))))]


def run() -> None:
    browsers = list(filter(programs, BROWSERS))

    def row(name: str, model: rulebase.Model) -> list[object]:
        seconds = once(partial(rulebase.report, model, path))
        in_browsers = (figure for each in browsers for figure in _in_browser(each, path))
        return [name, seconds, path.stat().st_size / 1e6, *in_browsers]

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        rulebase.report(rulebase.mine(_baskets()[:2000], min_count=10), path)
        headings = [f"{each}: {figure}" for each in browsers for figure in ("open, s", "search, ms")]
        table(["data", "write, s", "MB", *headings], (row(*case) for case in _models()))
