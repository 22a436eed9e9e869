"""Makes the README's pictures. Run `python docs/images/make.py`, with the `bench` extra and Chromium installed."""

import runpy
import tempfile
from pathlib import Path

from PIL import Image

import rulebase

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def make_lattice() -> None:
    """The incremental paper's example: what its ninth transaction does to the lattice of the first eight."""
    *first_eight, ninth = map(list, ["bcdgh", "ac", "defgh", "g", "efh", "abcd", "bcd", "d", "cdfgh"])
    model = rulebase.mine(first_eight, min_count=0, ids=range(1, 9))
    change = model.add([ninth], ids=[9])
    rulebase.diagram(model, change=change).save(HERE / "lattice.svg")


def make_report() -> None:
    driver, picture = runpy.run_path(str(ROOT / "benchmarks" / "page.py")), HERE / "report.png"
    with tempfile.TemporaryDirectory() as folder, driver["chromium"]() as browser:
        path = Path(folder, "report.html")
        rulebase.report(rulebase.mine(ROOT / "examples" / "baskets.csv", min_support=0.02), path, title="Baskets")
        page = browser.new_page(offline=True, viewport={"width": 1280, "height": 800})
        driver["load"](page, path)
        height = page.evaluate("document.getElementById('lattice').offsetTop")
        page.screenshot(path=picture, full_page=True, clip={"x": 0, "y": 0, "width": 1280, "height": height - 20})
    # A palette makes the file a third of the size.
    Image.open(picture).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(picture, optimize=True)


if __name__ == "__main__":
    make_lattice()
    make_report()
