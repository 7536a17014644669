import re
import shutil
from xml.etree import ElementTree

import matplotlib
import pytest

from adverso.report.figures import draw
from adverso.report.page import write_report

MARKUP = '<img src="x.png"><b>$5 & $\\bad</b>'


def page(results, folder):
    write_report(results, folder / "report.html")
    return (folder / "report.html").read_text(encoding="utf-8")


def test_the_report_opens_with_its_conclusion_and_is_the_same_every_time(make_results, tmp_path):
    results = make_results(lost=0.2)
    results["evaluation"] |= {"method": "cross_validation", "folds": 2}
    results["selection"] = {"by_fold": ["logistic", "boosting"], "test": results["models"]["boosting"]["test"]}
    html = page(results, tmp_path)
    sections = re.findall(r'<section id="(\w+)"', html)
    assert sections == ["conclusion", "attrition", "matched", "cohort", "models", "curves", "method", "tripod"]
    assert html.count("<svg") == 4
    assert "free of selection bias" in html
    assert f"{results['models']['logistic']['test']['auroc']['value']:.3f}" in html
    assert not re.search(r"\b(None|nan)\b(?! of)", html)
    ids = re.findall(r' id="([^"]+)"', html)
    assert len(ids) == len(set(ids))
    assert page(results, tmp_path) == html


def test_several_rows_a_patient_are_called_episodes(make_results, tmp_path):
    results = make_results()
    results["cohort"]["patients"] = results["cohort"]["attrition"][-1]["patients"] = 2000
    html = page(results, tmp_path)
    assert "Of 3,000 episodes in which 2,000 patients started celecoxib" in html
    assert "alerts per 1,000 episodes" in html
    assert "Episodes <small>remaining" in html


def test_without_outcomes_the_report_gives_counts_and_reasons(make_results, tmp_path):
    html = page(make_results(base=-30), tmp_path)
    assert "3,000 patients" in html
    assert re.search(r"undefined <small[^>]*>nobody had the outcome", html)
    assert "<svg" not in html


def test_a_figure_keeps_text_as_text_whatever_the_users_settings():
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        figure = draw("name", "Title", "", lambda axes: axes.plot([0, 1], label=MARKUP))
        assert matplotlib.rcParams["font.size"] == 30
    assert MARKUP in ElementTree.fromstring(figure.svg).itertext()


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_in_a_browser_nothing_is_loaded_or_cut_off_and_names_stay_text(make_results, tmp_path):
    from playwright.sync_api import sync_playwright

    results = make_results(rows=200_000, base=-8, lost=0.1)  # a rare event in a large cohort has the widest numbers
    results["cohort"]["exposure"] = results["cohort"]["matched"]["exposure"][0]["name"] = MARKUP
    page(results, tmp_path)
    address, requested = (tmp_path / "report.html").as_uri(), []
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.on("request", lambda request: requested.append(request.url))
        tab.goto(address)
        assert requested == [address]
        assert tab.locator("img, b, script, link").count() == 0
        for place in ("h1", "#conclusion", "#table-matched_exposure"):
            assert MARKUP in tab.inner_text(place)
        assert tab.evaluate(CUT_OFF) == []
        tab.emulate_media(media="print")
        tab.set_viewport_size({"width": 680, "height": 1000})  # A4 within its margins
        assert tab.evaluate(CUT_OFF) == []


CUT_OFF = """[
    ...[...document.querySelectorAll('.table')].filter(table => table.scrollWidth > table.clientWidth),
    ...[...document.querySelectorAll('svg text')].filter(text => {
        const inner = text.getBoundingClientRect(), outer = text.ownerSVGElement.getBoundingClientRect();
        return inner.left < outer.left - 1 || inner.right > outer.right + 1
            || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
    }),
].map(element => element.textContent)"""
