import re

import pytest
from records import ASTHMA, BIOPSY, CREATININE, TABLET, Export, code

import adverso


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    export = Export()
    for number in range(20):
        export.patient().drug(TABLET, 0).drug(0, 400).condition(555, 1)
        export.lab(CREATININE, 2, 1, "mg/dL" if number < 12 else "umol/L")
    export.condition(ASTHMA, -2000).procedure(BIOPSY, 3).lab(CREATININE, 4, 1).lab(CREATININE, 5, 1)
    for row in export.tables["drug_exposure"]:
        row["drug_source_value"] = "<b>house mix</b>"
    for row in export.tables["measurement"][-2:]:
        row["person_id"] = 999
    return export.store(tmp_path_factory.mktemp("profile"))


def cells(page, table):
    rows = page.split(f'id="table-{table}"')[1].split("</table>")[0].split("<tr")[2:]
    return [[re.sub("<.*?>", "", cell) for cell in re.findall(r"<t[hd].*?>(.*)</t[hd]>", row)] for row in rows]


def test_describe_counts_years_unmapped_events_and_units(store):
    facts = adverso.describe(store.path)
    assert [tuple(year.values()) for year in facts["years"]] == [(2014, 1, 1), (2020, 61, 20), (2021, 20, 20)]
    assert {line["domain"]: (line["unmapped"], line["by_id_only"]) for line in facts["domains"]} == {
        "drug": (20, 0),
        "condition": (0, 20),
        "measurement": (0, 0),
        "procedure": (0, 0),
    }
    assert [(line["unit"], line["events"]) for line in facts["mixed_units"]] == [("mg/dL", 12), ("umol/L", 8)]
    assert facts["profile"] == str(store.path / "profile.html")


def test_the_page_hides_small_counts_and_keeps_text_as_text(store, tmp_path):
    adverso.describe(store.path, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert cells(page, "unmapped") == [["&lt;b&gt;house mix&lt;/b&gt;", "20", "20"]]
    assert ["Drug", "2020 to 2021", "20", "40", "50.0%", "0.0%"] in cells(page, "domains")
    assert ["Procedure", "–", "&lt;5", "&lt;5", "–", "–"] in cells(page, "domains")
    assert ["measurement", "22", "hidden", "&lt;5"] in cells(page, "ledger")
    assert ["measurement", "Unknown person", "measurement.csv, row 21", "&lt;5"] in cells(page, "set-aside")
    assert code(ASTHMA) not in page and "2 (unknown person)" not in page


def test_the_page_of_a_source_or_an_unwritable_store_goes_to_the_working_folder(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert adverso.describe(store.path.parent / "omop")["profile"] == "profile.html"
    (tmp_path / "profile.html").unlink()
    (blocked := store.path / "profile.html.partial").mkdir()  # permissions do not bind every user who runs the tests
    try:
        assert adverso.describe(store.path)["profile"] == "profile.html"
    finally:
        blocked.rmdir()
    assert "Commonest codes" in (tmp_path / "profile.html").read_text(encoding="utf-8")
