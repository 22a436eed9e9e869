"""Headless browsers under Selenium, for the tests of the page, its benchmark and the README's picture."""

import os
import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

# Each browser's names on PATH, and its driver's. Given both, Selenium downloads nothing.
_PROGRAMS = {
    "chromium": (("chromium", "chromium-browser", "google-chrome"), "chromedriver"),
    "firefox": (("firefox-esr", "firefox"), "geckodriver"),
}
BROWSERS = tuple(_PROGRAMS)
_CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage"
)
_FIREFOX_OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
_PATIENCE = 30  # seconds


def programs(name):
    """The paths of a browser and its driver, or None if either is missing."""
    browsers, driver = _PROGRAMS[name]
    paths = next(filter(None, map(shutil.which, browsers)), None), shutil.which(driver)
    return paths if all(paths) else None


@contextmanager
def browser(name, downloads, *, dark=False):
    """A WebDriver that saves downloads into a folder."""
    if programs(name) is None:
        raise RuntimeError(f"There is no {name} with {_PROGRAMS[name][1]} on PATH.")
    with (_chromium if name == "chromium" else _firefox)(*programs(name), str(downloads), dark) as driver:
        yield driver


def _chromium(program, driver, downloads, dark):
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = program, True
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox does not start as root.
    for flag in _CHROMIUM_FLAGS.split() + ["--no-sandbox"] * is_root + ["--force-dark-mode"] * dark:
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": downloads})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def _firefox(program, driver, downloads, dark):
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = program, True
    options.add_argument("-headless")
    saving = {"browser.download.folderList": 2, "browser.download.dir": downloads}
    for name, value in (_FIREFOX_OFFLINE | saving | {"ui.systemUsesDarkTheme": int(dark)}).items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


def resize(driver, width, height):
    """A window cannot be as narrow as a phone, but its viewport can."""
    driver.browsing_context.set_viewport(driver.current_window_handle, {"width": width, "height": height})


def wait(driver, condition):
    return WebDriverWait(driver, _PATIENCE, poll_frequency=0.02).until(lambda _: condition())


def load(driver, address):
    """Open a report afresh, and wait until it can be used."""
    driver.get("about:blank")
    driver.get(address)
    loaded(driver)


def loaded(driver):
    wait(driver, lambda: not driver.find_elements(By.ID, "loading"))
