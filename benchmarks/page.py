"""The rule explorer at its full size: the time to write, open and filter it, and the size of its file."""

import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

import rulebase

N_RULES = 100_000
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_SEARCHES = ["product", "product 1", "product 12", "product 1, product 2", "product 007", "nothing", ""]

# From the keystroke until both plots are painted and the browser has drawn the frame that shows them.
_TIMED_SEARCH = """async (text) => {
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const search = document.getElementById("filters").elements.search;
  const start = performance.now();
  search.value = text;
  search.dispatchEvent(new Event("input", { bubbles: true }));
  await Promise.all(Bokeh.index.roots.map((plot) => plot.ready));
  await frame();
  return performance.now() - start;
}"""


@contextmanager
def chromium() -> Iterator[Browser]:
    """The headless Chromium on PATH, without a GPU. The tests and the README's pictures use it too."""
    if CHROMIUM is None:
        raise RuntimeError("There is no Chromium on PATH.")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS) as browser:
        yield browser


def load(page: Page, path: Path) -> None:
    """Open a report, and wait until it can be used."""
    page.goto(path.as_uri())
    page.wait_for_function(
        "() => !document.getElementById('loading') && (window.Bokeh?.documents ?? []).every(each => each.is_idle)"
    )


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


def measure() -> dict[str, float]:
    """`filter_ms` is the slowest of several searches, each taken as its median of three rounds."""
    model = rulebase.mine(_baskets(), min_count=10)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rules.html")
        rulebase.report(model, path, max_rules=10)  # Compiling is not part of the figure.
        start = time.perf_counter()
        rulebase.report(model, path, max_rules=N_RULES)
        written = {"write_seconds": time.perf_counter() - start, "megabytes": path.stat().st_size / 1e6}
        return written | _in_browser(path)


def _in_browser(path: Path) -> dict[str, float]:
    with chromium() as browser:
        page = browser.new_page(offline=True, viewport={"width": 1366, "height": 900})
        start = time.perf_counter()
        load(page, path)
        open_seconds = time.perf_counter() - start
        if (held := page.inner_text("#matches")) != f"{N_RULES:,} rules":
            raise RuntimeError(f"The page holds {held}, not {N_RULES:,}.")
        page.evaluate("document.getElementById('rules').scrollIntoView()")
        rounds = [[page.evaluate(_TIMED_SEARCH, text) for text in _SEARCHES] for _ in range(3)]
    return {"open_seconds": open_seconds, "filter_ms": max(map(statistics.median, zip(*rounds, strict=True)))}
