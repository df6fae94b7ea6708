import os
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import itemfair as fair
from benchmarks.scorers import Scenario
from tests.report.handmade import handmade

A4_TEXT_PIXELS = 688


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def opened(browser, path):
    """The page, offline. It must ask for nothing but itself, and log nothing."""
    tab, events = browser.new_page(viewport={"width": 1100, "height": 800}, offline=True), []
    tab.on("console", lambda message: events.append(message.text))
    tab.on("pageerror", lambda error: events.append(error.message))
    tab.on("request", lambda request: None if request.url.startswith("data:") else events.append(request.url))
    tab.goto(path.as_uri())
    yield tab
    tab.close()
    assert events == [path.as_uri()]


def audit():
    human, ai = Scenario(removed=0.3, biased_items=1).draw(np.random.default_rng(1))
    return fair.audit_scoring(human, ai, group="group", reference="reference")


@pytest.mark.parametrize(
    ("make", "n_rows", "n_cards"),
    [
        (lambda: handmade(items=6), 6, 0),
        (lambda: handmade(people=400, items=200, dif={3: 0.5, 150: -0.5}, draws=250), 200, 2),
        (audit, 12, 0),
    ],
    ids=["no flags", "200 items", "audit"],
)
def test_the_page_is_whole_on_screen_and_on_paper(browser, report, make, n_rows, n_cards):
    with opened(browser, report(make()).path) as tab:
        assert tab.locator("table").first.locator("tbody tr").count() == n_rows
        assert tab.locator("article img").count() == n_cards
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 300 && image.alt)")
        assert tab.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
        fits = "[document.body, ...document.querySelectorAll('.scroll')].every(e => e.scrollWidth <= e.clientWidth)"
        assert tab.evaluate(fits)
        tab.emulate_media(media="print")
        tab.set_viewport_size({"width": A4_TEXT_PIXELS, "height": 1000})
        assert tab.evaluate(fits)
        assert not tab.locator("nav").is_visible()


def test_columns_sort_by_value_with_missing_ones_last(browser, report, biased):
    gaps = biased.effect_sizes(anchor=["item8"]).dropna(subset="points").sort_values("points")
    with opened(browser, report(biased, anchor=["item8"]).path) as tab:
        table = tab.locator("table").first
        header, items = table.get_by_role("button", name="Gap in points"), table.locator("td:first-child")
        header.click()
        assert items.all_inner_texts() == [*gaps["item"], "item8"]
        header.press("Enter")
        assert items.all_inner_texts() == [*gaps["item"][::-1], "item8"]
