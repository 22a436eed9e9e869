"""Reports in real browsers: Chromium in the light theme, and Firefox in the dark."""

import pytest

import rulebase


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def driver(request, downloads):
    pytest.importorskip("selenium", reason="Selenium, which drives the browsers, is not installed")
    from support.browser import browser, programs

    if programs(request.param) is None:
        pytest.skip(f"there is no {request.param} with its driver on PATH")
    with browser(request.param, downloads, dark=request.param == "firefox") as driver:
        # The script runs before any of the page's own.
        driver.script.add_preload_script(
            """() => {
              window.faults = [];
              addEventListener("error", (event) => window.faults.push(event.message));
              addEventListener("unhandledrejection", (event) => window.faults.push(`${event.reason}`));
              addEventListener("securitypolicyviolation", (event) => window.faults.push(event.effectiveDirective));
            }"""
        )
        yield driver


@pytest.fixture
def opened(driver, tmp_path):
    """Writes a report and opens it. A test then also fails on an error in the script or a breach of the policy."""
    from support.browser import DESKTOP, Page

    page = Page(driver)

    def opened(model, choices="", size=DESKTOP, **options):
        rulebase.report(model, tmp_path / "page.html", **options)
        page.resize(size)
        page.load(f"{(tmp_path / 'page.html').as_uri()}#{choices}")
        return page

    yield opened
    assert page.run("return window.faults") == []
