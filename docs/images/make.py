"""Makes the manual's pictures. Run `python -m docs.images.make` with the `bench` extra, Chromium and its driver."""

import tempfile
from pathlib import Path

from tests.support.browser import Page, browser

import rulebase

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "examples"
CAFE = EXAMPLES / "cafe"


def make_diagrams() -> None:
    """The first is the incremental paper's example: what its ninth transaction does to the first eight's lattice."""
    *first_eight, ninth = map(list, ["bcdgh", "ac", "defgh", "g", "efh", "abcd", "bcd", "d", "cdfgh"])
    model = rulebase.mine(first_eight, min_count=0, ids=range(1, 9))
    change = model.add([ninth], ids=[9])
    rulebase.diagram(model, change=change).save(HERE / "lattice.svg")
    rulebase.diagram(rulebase.mine(EXAMPLES / "animals.cxt")).save(HERE / "animals.svg")


def make_report() -> None:
    earlier, picture = rulebase.mine(CAFE / "march.csv"), HERE / "report.png"
    (model := earlier.copy()).add(CAFE / "april-2-to-8.csv")
    with tempfile.TemporaryDirectory() as folder, browser("chromium", folder) as driver:
        rulebase.report(model, path := Path(folder, "report.html"), earlier=earlier, title="Café")
        (page := Page(driver)).resize({"width": 1280, "height": 4000})
        page.load(path.as_uri())
        page.run("document.documentElement.style.overflow = 'hidden'")  # No scroll bar.
        page.resize({"width": 1280, "height": page.find("#scatter-title").location["y"] - 6})
        driver.save_screenshot(picture)


if __name__ == "__main__":
    make_diagrams()
    make_report()
