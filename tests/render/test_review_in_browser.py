import base64
import re
import shutil

import pytest

from tests.render import runs
from tests.render.browser import launch

LAPTOP, PHONE = (1280, 720), (360, 740)

ON_FIRST_SCREEN = """[...document.querySelectorAll('.headline, .verdicts .verdict')]
    .filter(each => each.checkVisibility() && each.getBoundingClientRect().bottom < innerHeight)
    .map(each => each.innerText)"""
DRAWN_CHARTS = """[...document.querySelectorAll('svg.chart')]
    .filter(each => each.checkVisibility())
    .filter(each => each.clientWidth > 300 && each.querySelector('text').getBBox().width > 0)
    .length"""
SCROLLS_SIDEWAYS = "document.documentElement.scrollWidth > innerWidth"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or pytest.skip("no chromium on PATH")
    with launch(program, tmp_path_factory.mktemp("profile")) as launched:
        yield launched


@pytest.fixture
def show(browser, tmp_path):
    def show(page, size=LAPTOP):
        path = tmp_path / "review.html"
        path.write_text(page, "utf-8")
        browser.open(path, *size)
        return path.as_uri()

    return show


def test_the_page_shows_verdicts_and_charts_and_asks_for_nothing(browser, show):
    address = show(runs.rendered("oracle", "html"))
    assert browser.evaluate(ON_FIRST_SCREEN) == [
        "A/B test 'bold'.",
        *("▲ better", "? inconclusive", "▼ worse", "! untrusted"),
    ]
    assert browser.evaluate(DRAWN_CHARTS) == 3
    browser.evaluate("document.querySelectorAll('details').forEach(each => each.open = true) || 0")
    assert browser.evaluate(DRAWN_CHARTS) == 10
    assert (browser.requests(), browser.complaints()) == ([address], [])


@pytest.mark.parametrize("run", ["example", "fifty", "hostile", "eight", "crowded"])
def test_a_phone_shows_the_decision_and_does_not_scroll_sideways(browser, show, run):
    address = show(runs.rendered(run, "html"), PHONE)
    assert browser.evaluate(ON_FIRST_SCREEN)[0] == runs.report(run).decision.headline
    assert not browser.evaluate(SCROLLS_SIDEWAYS)
    assert (browser.requests(), browser.complaints()) == ([address], [])


def test_the_first_screen_holds_the_question_the_test_and_eight_metrics(browser, show):
    show(runs.rendered("eight", "html"))
    seen = browser.evaluate(ON_FIRST_SCREEN.replace(".headline,", "h1, .question, .test, .result,"))
    assert seen[0] == "Home page ranker"
    assert all(word in seen[1] for word in ("click (more is better)", "live", "2027-01-14"))
    assert "rows per arm" in seen[2]
    assert len(seen[3:]) == 8 * 3


@pytest.mark.parametrize("run", ["example", "eight", "oracle"])
def test_it_prints_on_two_pages(browser, show, run):
    show(runs.rendered(run, "html"))
    pdf = browser.call("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"]
    assert len(re.findall(rb"/Type /Page\b", base64.b64decode(pdf))) <= 2


def test_names_are_text_in_the_browser(browser, show):
    show(runs.rendered("hostile", "html"))
    text = browser.evaluate("document.querySelector('.verdicts').innerText")
    assert all(name in text for name in runs.HOSTILE_NAMES)
    assert browser.evaluate("document.scripts.length") == 0


def test_a_notebook_keeps_its_own_style(browser, show):
    style = "(({font, color, margin}) => [font, color, margin])(getComputedStyle(notes))"
    show("<h2 id=notes>Notes</h2>")
    before = browser.evaluate(style)
    show("<h2 id=notes>Notes</h2>" + runs.report("log alone")._repr_html_())
    assert browser.evaluate(style) == before
    show("<h2 id=notes>Notes</h2>" + runs.rendered("log alone", "html"))
    assert browser.evaluate(style) != before


def test_these_checks_notice_a_bad_page(browser, show):
    show('<img src="absent.png"><script>oops()</script><div style="width: 900px">x</div>', PHONE)
    assert browser.requests()[-1].endswith("absent.png")
    assert "oops is not defined" in str(browser.complaints())
    assert browser.evaluate(SCROLLS_SIDEWAYS)
    assert (browser.evaluate(ON_FIRST_SCREEN), browser.evaluate(DRAWN_CHARTS)) == ([], 0)
