"""The report as a browser lays it out, on a desk and on a phone."""

import pytest

from browser import browsing, needs_browser
from tunery.report.page import write_report

pytestmark = needs_browser

# Whatever does not fit its box sideways. Only a confusion matrix may scroll.
TOO_WIDE = """() => [document.documentElement, ...document.querySelectorAll('.card, .scroll, td, th, .label, code')]
    .filter(it => it.clientWidth && it.scrollWidth > it.clientWidth + 1 && !it.querySelector(':scope > .matrix'))
    .map(it => it.outerHTML.slice(0, 200))"""
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll('td, th, svg text')]
    .filter(it => it.checkVisibility() && it.textContent.trim())
    .map(it => [parseFloat(getComputedStyle(it).fontSize), it.getScreenCTM?.() ?? {a: 1, b: 0}])
    .map(([size, scale]) => size * Math.hypot(scale.a, scale.b)))"""


@pytest.fixture(scope="module")
def opened(varied):
    with browsing() as page:
        page.goto(write_report(varied).as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
        yield page


@pytest.fixture(params=[1280, 390])
def page(opened, request):
    opened.set_viewport_size({"width": request.param, "height": 900})
    return opened


def test_nothing_is_cut_off_or_too_small_to_read(page):
    assert page.evaluate(TOO_WIDE) == []
    assert page.evaluate(SMALLEST_TEXT) >= 9.9


def test_with_many_classes_the_weakest_come_first_with_whole_names_and_examples(page, varied):
    many = page.locator("#task-2")
    assert many.locator("h3").all_inner_texts()[:2] == ["Weakest classes", "Commonest mix-ups"]
    labels = set(varied.task("many").data.problem.labels)
    assert set(many.locator(".findings .label, .scores .label, .matrix .label").all_inner_texts()) == labels
    for finding in many.locator(".findings li").all():
        assert "planted" in finding.locator("blockquote").first.inner_text()


def test_a_large_cell_of_a_dense_matrix_shows_its_number_and_rows_keep_their_names(page):
    matrix = page.locator("#task-2 .matrix.dense").last
    assert max(map(int, matrix.locator("td[title]").all_inner_texts())) >= 100
    matrix.evaluate("it => it.parentElement.scrollLeft = it.scrollWidth")
    name = matrix.locator("th[scope=row]").first.bounding_box()
    assert 0 <= name["x"] < name["x"] + name["width"] < 0.6 * page.viewport_size["width"]


def test_every_figure_of_the_leaderboard_says_what_it_is(page):
    board = page.locator("#task-1 .leaderboard").first
    captions = "it => [...it.querySelectorAll('td.n')].map(cell => getComputedStyle(cell, '::before').content)"
    assert board.locator("th").first.is_visible() or "none" not in board.evaluate(captions)
