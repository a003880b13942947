import html
import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from opelint.render.escaping import markdown, printable, printable_json
from opelint.render.tables import Cell, DisplayTable
from opelint.render.text_page import TextPage
from tests.render import runs

GFM = MarkdownIt("commonmark").enable(["table", "strikethrough"])
FORMATS = ["text", "verbose", "json", "markdown", "html", "junit", "github"]
HOSTILE_RUNS = ["hostile", "hostile metrics"]

PIECES = [*"\\`*_[]()<>|~&#$@:!-+=.1a \n\x1b", "www.", "://", "&amp;", "1. ", "##[", "<!--", "é"]
names = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


def visible(page):
    return html.unescape(re.sub(r"<[^>]*>", "", page))


def as_read(run, format):
    """What a reader of the format gets to see."""
    output = runs.rendered(run, format)
    return {
        "text": lambda: output,
        "verbose": lambda: output,
        "json": lambda: " ".join(
            [*json.loads(output)["policies"], *json.loads(output)["log"]["metrics"]]
        ),
        "markdown": lambda: visible(GFM.render(output)),
        "html": lambda: visible(output),
        "junit": lambda: "".join(ElementTree.fromstring(output).itertext()),
        "github": lambda: output.replace("%0A", "\n").replace("%25", "%"),
    }[format]()


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("run", HOSTILE_RUNS)
def test_names_appear_literally(run, format):
    seen = as_read(run, format)
    if format in ("text", "verbose"):  # which wrap long names, and in the summary shorten them
        assert runs.HOSTILE in seen and "::error::a,b%0A" in seen
    else:
        assert [name for name in runs.HOSTILE_NAMES if name not in seen] == []


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"json"}))
def test_the_title_appears_literally(format):
    title = printable(runs.report("hostile metrics").settings.title)
    assert "".join(title.split()) in "".join(as_read("hostile metrics", format).split())


def test_a_name_that_wraps_starts_no_command():
    page = TextPage()
    page.table(DisplayTable("", ["Name"], [[Cell("x" * 79 + "::error::[red]:smile:")]]))
    assert page.plain().splitlines()[1:] == ["x" * 79, "\\::error::[red]:smile:"]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("run", HOSTILE_RUNS)
def test_no_output_can_command_a_terminal_or_a_runner(run, format):
    output = runs.rendered(run, format)
    assert not re.search(r"[\x1b\r\x9b\u202e]|##\[", output)
    commands = [line for line in output.splitlines() if line.lstrip().startswith("::")]
    if format == "github":
        assert commands == output.splitlines()
        assert all(re.match(r"::(notice|warning|error) title=[^:,]+::", line) for line in commands)
    else:
        assert commands == []


@pytest.mark.parametrize("run", HOSTILE_RUNS)
def test_no_name_becomes_a_tag(run):
    assert "<script" not in runs.rendered(run, "html")
    assert "<script" not in GFM.render(runs.rendered(run, "markdown"))


def test_chart_labels_are_not_read_as_math_or_hidden():
    charts = re.findall(
        r'<svg class="chart" id="(.*?)"(.*?)</svg>', runs.rendered("hostile", "html"), re.S
    )
    labelled = {name for name, drawing in charts if runs.HOSTILE in visible(drawing)}
    assert labelled >= {"values", "weights", "tau-sweep", "decomposition", "drivers"}


@settings(max_examples=400)
@given(names, st.sampled_from(["{}", "- {}", "### {}", "| {} |\n|---|", "> {}"]))
def test_markdown_shows_any_name_as_it_is(name, place):
    page = GFM.render(place.format(markdown(name)))
    assert visible(page).strip("\n") == printable(name)
    assert set(re.findall(r"<(\w+)", page)) - {"code"} == set(
        re.findall(r"<(\w+)", GFM.render(place.format("x")))
    )


@pytest.mark.parametrize(
    "name", ["@team", "#12", "GH-12", "$x$", ":smile:", "www.a.example", "https://a", "a@b.example"]
)
def test_what_github_would_act_on_is_code(name):
    assert GFM.renderInline(markdown(f"see {name} now")) == f"see <code>{name}</code> now"


def test_ordinary_text_is_left_alone():
    text = "-0.3 for 'long_tail' (49% to 74%): see logs/a.parquet at 2026-03-02T00:00:15."
    assert markdown(text) == text


@given(st.one_of(names, st.text()))
def test_json_keeps_its_values(name):
    assert json.loads(printable_json(json.dumps([[name]], ensure_ascii=False))) == [[name]]
