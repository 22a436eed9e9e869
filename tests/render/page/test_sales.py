"""Customers, money and time on the page, in a browser."""

import pytest
from support.pages import sales, shop


def test_links_between_different_products_stand_beside_the_sets(opened):
    page = opened(sales())
    links, sets = page.each(
        ".findings", "(list) => [...list.querySelectorAll('.item')].map((item) => item.textContent)"
    )
    assert (set(links), set(sets)) == ({"beach spade", "tin bucket"}, {"regency teacup green", "regency teacup pink"})
    assert len(set(page.each(".sections > div", "(each) => each.getBoundingClientRect().top"))) == 1
    assert len(page.rules()) == 2
    page.click("#no-variants")
    assert page.rules() == [[["beach spade"], ["tin bucket"]]]
    page.click("#list-rules")
    assert not page.find("#no-variants").is_displayed()
    assert not opened(shop(), "has=tea").texts(".chart")


def test_a_finding_has_the_chart_of_its_trend_on_its_card_and_in_its_row(opened):
    page, trend = opened(sales(), "has=spade"), sales().trend("beach spade", "tin bucket")
    page.click("#table .opener")
    for chart in (".sections > :first-child .chart", "#details .chart"):
        bars = page.each(f"{chart} rect", "(bar) => [Math.floor(bar.x.baseVal.value), bar.height.baseVal.value]")
        assert bars == [[period.day - 1, count] for period, count in trend["period", "count"].rows()]
        (line,) = page.each(f"{chart} polyline", "(line) => [...line.points].map(({y}) => y)")
        assert line == pytest.approx(trend["expected"].to_list(), abs=0.051)
        assert page.text(chart).startswith(f"2026-03-01 2026-03-20 Bars: baskets a day, up to {trend['count'].max()}.")


def test_a_search_that_stopped_short_lists_what_the_library_does_and_says_so(opened, monkeypatch):
    monkeypatch.setattr("rulebase.rules.findings.search._QUICK_STEPS", 1000)
    page = opened(sales())
    assert page.text("#size-findings") == f"{sales().findings().height}+"
    assert "up to 1 item on the left" in page.text("#about-findings")
    assert "Longer ones would take long to search" in page.text("#about-findings")
