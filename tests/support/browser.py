"""Headless browsers under Selenium, for the tests of the page, its benchmark and the README's picture."""

import os
import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

# Each browser's names on PATH, and its driver's. Given both, Selenium downloads nothing.
_PROGRAMS = {
    "chromium": (("chromium", "chromium-browser", "google-chrome"), "chromedriver"),
    "firefox": (("firefox-esr", "firefox"), "geckodriver"),
}
BROWSERS = tuple(_PROGRAMS)
DESKTOP, PHONE = {"width": 1366, "height": 800}, {"width": 360, "height": 700}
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


class Page:
    """A report as its reader handles it. Elements go by their CSS selectors."""

    def __init__(self, driver):
        self.driver, self.run = driver, driver.execute_script

    def resize(self, size):
        """A window cannot be as narrow as a phone, but its viewport can."""
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, size)

    def wait(self, condition):
        return WebDriverWait(self.driver, _PATIENCE, poll_frequency=0.02).until(lambda _: condition())

    def load(self, address):
        self.driver.get("about:blank")
        self.driver.get(address)
        self.wait_until_usable()

    def wait_until_usable(self):
        self.wait(lambda: self.run("return !document.getElementById('loading')"))

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, selector):
        self.find(selector).click()

    def named(self, name):
        """The button of an item in the graph."""
        return (
            "#"
            + self.each("#graph-items button", "(button) => button.id")[self.texts("#graph-items button").index(name)]
        )

    def type(self, selector, text):
        self.find(selector).send_keys(text.replace("\n", Keys.ENTER))

    def press(self, *keys):
        """Keys by Selenium's names, such as TAB."""
        webdriver.ActionChains(self.driver).send_keys(*(getattr(Keys, key) for key in keys)).perform()

    def each(self, selector, function):
        return self.run(f"return [...document.querySelectorAll(arguments[0])].map({function})", selector)

    def texts(self, selector):
        return self.each(selector, "(each) => each.textContent")

    def text(self, selector):
        """What is shown, with single spaces."""
        return " ".join(self.each(selector, "(each) => each.innerText")[0].split())

    def rules(self, selector="#table .rule"):
        """Pairs of lists of names."""
        names = "(side) => [...side?.querySelectorAll('.item') ?? []].map((item) => item.textContent)"
        right = "rule.querySelector('.then')"
        return self.each(selector, f"(rule) => [{right}.previousElementSibling, {right}].map({names})")

    def has_focus(self, selector):
        return self.run("return document.activeElement.matches(arguments[0])", selector)

    def is_in_sight(self, selector):
        inside = "(box) => box.height > 0 && box.top >= 0 && box.bottom <= innerHeight"
        return self.each(selector, f"(each) => ({inside})(each.getBoundingClientRect())")[0]
