"""The page in a real browser, in a single browser session."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.analysis.report.studies import MARKUP

pytestmark = pytest.mark.xdist_group("report")

MIN_FONT_SIZE_SCRIPT = """Math.min(...[...document.querySelectorAll('.chart text')]
    .map(t => parseFloat(getComputedStyle(t).fontSize) * Math.hypot(t.getCTM().a, t.getCTM().b)))"""
MAX_CELL_RIGHT_SCRIPT = (
    "Math.max(...[...document.querySelectorAll('td')].map(c => c.getBoundingClientRect().right))"
)


@pytest.fixture(scope="module")
def pages(report_workspace):
    """A desktop and a mobile page. Teardown asserts no console output, error, dialog or request."""
    chromium_path = shutil.which("chromium")
    if not chromium_path:
        pytest.skip("requires `chromium` on PATH")
    with sync_playwright() as playwright:
        offline_flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=chromium_path, args=offline_flags)
        expect.set_options(timeout=60_000)
        pages_by_study = {}
        events = []
        for study, width_px in (("selection", 1280), ("similarity", 390)):
            page = pages_by_study[study] = browser.new_page(
                viewport={"width": width_px, "height": 800}
            )
            for event in ("console", "pageerror", "dialog", "request"):
                page.on(event, lambda payload: events.append(getattr(payload, "url", payload)))
            page.goto((report_workspace.directory / f"reports/{study}.html").as_uri())
            page.wait_for_selector("body[data-ready]", timeout=120_000)
        yield pages_by_study
        assert events == [page.url.partition("#")[0] for page in pages_by_study.values()]


@pytest.mark.parametrize(("study", "chart_count"), [("selection", 10), ("similarity", 5)])
def test_charts_are_legible_and_markup_is_escaped(pages, study, chart_count):
    page = pages[study]
    width_px = pages[study].viewport_size["width"]
    assert page.locator(".chart svg").count() == chart_count
    for figure in page.locator("figure:has(.chart)").all():
        assert figure.locator(".role-mark [aria-label]").count() > 0
        assert "SIMULATED DATA" in figure.locator(".caption").inner_text()
    assert page.evaluate(MIN_FONT_SIZE_SCRIPT) >= 10.9
    assert page.evaluate("document.documentElement.scrollWidth") == width_px
    page.locator("#data_quality > summary").click()
    page.wait_for_selector("#data_quality td")
    assert page.evaluate(MAX_CELL_RIGHT_SCRIPT) <= width_px
    assert page.locator("img, b").count() == 0
    for selector in ("td", "svg text", "blockquote span"):
        assert any("<img src=x" in text for text in page.locator(selector).all_text_contents()), (
            selector
        )


def test_initial_viewport_contains_main_findings_and_key_figure(pages):
    page = pages["selection"]
    page.evaluate("scrollTo(0, 0)")
    for selector in (".answer", ".lead .chart"):
        bounding_box = page.locator(selector).bounding_box()
        assert bounding_box["y"] + bounding_box["height"] < 800
    page.locator("#methods").scroll_into_view_if_needed()
    assert page.locator("body > nav").bounding_box()["y"] == 0


def test_tooltip_appears_on_hover_and_focus(pages):
    page = pages["selection"]
    marks = page.locator("#element_rates .role-mark [aria-label]")
    marks.nth(2).hover()
    assert "Element: Character" in page.inner_text("#tooltip")
    marks.first.focus()
    page.keyboard.press("ArrowDown")
    assert "Element: Style" in page.inner_text("#tooltip")
    assert "[95% CI]" in page.inner_text("#tooltip")


def test_filtered_and_sorted_row_links_to_reason_card(pages, report_workspace):
    page = pages["selection"]
    constraint_table = page.locator("#constraint_tests")
    constraint_table.locator("> summary").click()
    constraint_table.get_by_label("Model", exact=True).select_option("_top")
    constraint_table.locator("input").fill("virginia WOOLF")
    assert constraint_table.locator("td[data-heading=Model]").all_inner_texts() == ["_top"] * 3
    constraint_table.locator("input").fill("")
    constraint_table.locator("th", has_text="Expected").first.click()
    [(max_expected_picks, max_observed_picks)] = report_workspace.sql(
        "select max(expected), max(observed) from results.constraint_tests where model = '_top'"
    )
    # Sorting is asynchronous, so these assertions retry until they pass.
    expect(constraint_table.locator("td[data-heading=Expected]").first).to_have_text(
        f"{max_expected_picks:.1f}"
    )

    constraint_table.locator("th", has_text="Picks").click()
    expect(constraint_table.locator("td[data-heading=Picks]").first).to_have_text(
        str(max_observed_picks)
    )
    expect(constraint_table.locator("th", has_text="Picks")).to_have_attribute(
        "aria-sort", "descending"
    )
    constraint_id = constraint_table.locator("td[data-heading=Id]").first.inner_text()
    constraint_table.get_by_role("button", name="Read").first.click()
    [card] = page.locator("#reasons .card").all()
    assert card.locator("small").inner_text().startswith("_top")
    assert card.locator("small").inner_text().endswith(constraint_id)
    assert card.locator("blockquote").first.is_visible()


def test_search_ignores_accents_and_quote_styles(pages):
    reason_list = pages["selection"].locator("#reasons")
    for select in reason_list.locator("select").all():
        select.select_option("")
    reason_list.locator("input").fill('cafe "why" _top')
    assert " of 20 " in reason_list.locator(".dt-info").inner_text()
    reason_list.locator("input").fill("cafes")
    assert reason_list.locator(".card").count() == 0


def test_figure_and_table_download_in_every_format(pages):
    page = pages["selection"]
    downloads = {}
    for file_format in ("SVG", "PNG", "CSV", "LaTeX"):
        with page.expect_download() as download:
            page.locator("#model_elements").get_by_role("button", name=file_format).click()
        downloads[download.value.suggested_filename] = Path(download.value.path()).read_bytes()
    assert downloads.pop("model_elements.png").startswith(b"\x89PNG")
    assert all(b"How often a constraint is picked" in content for content in downloads.values())
    assert b"SIMULATED DATA" in downloads["model_elements.svg"]
    assert b"<img" not in downloads["model_elements.svg"]
    assert b"SIMULATED DATA" in downloads["model_elements.tex"]
    assert downloads["model_elements.csv"].endswith(b",true\n")
    assert MARKUP.encode() in downloads["model_elements.csv"]


def test_printing_expands_tables_and_restores_collapsed_state(pages):
    page = pages["similarity"]
    collapsed_count = page.locator("details.block:not([open])").count()
    page.evaluate(
        """addEventListener('beforeprint', () => window.blockVisibility =
            [...document.querySelectorAll('.block')].map(block =>
                [...block.querySelectorAll('td')].some(cell => cell.checkVisibility())))"""
    )
    assert page.pdf().startswith(b"%PDF")
    assert page.evaluate("blockVisibility") == [True] * page.locator(".block").count()
    assert page.locator("details.block:not([open])").count() == collapsed_count > 3
