import pytest

from adverso.report.conclusion import conclusion
from adverso.report.wording import amount, decimal, percent


@pytest.mark.parametrize(
    ("run", "words"),
    [
        ({}, "separates cases from non-cases moderately well"),
        ({}, "Its risks agree with what happened"),
        ({}, "Logistic regression separated clearly better than gradient boosting"),
        ({}, "Nobody was lost to follow-up."),
        ({"selected": "boosting"}, "Gradient boosting separated clearly worse than logistic regression"),
        ({"signal": 0}, "did no better than chance"),
        ({"blur": 0}, "did not differ from gradient boosting"),
        ({"shift": 1}, "too high on average"),
        ({"shift": -1}, "too low on average"),
        ({"stretch": 2}, "spread too widely"),
        ({"stretch": 0.4}, "spread too narrowly"),
        ({"rows": 150}, "neither confirms nor refutes"),
        ({"lost": 0.3}, "had it run to the extract date"),
        ({"base": -30}, "could not be tested: in the test data, nobody had the outcome"),
    ],
)
def test_the_verdict_follows_the_truth(make_results, run, words):
    assert words in " ".join(conclusion(make_results(**run)))


def test_alerts_are_given_per_1000(make_results):
    results = make_results(rows=1000)
    measures = results["models"]["logistic"]["test"]
    alerts, cases = round(measures["alerts_per_1000"]["value"]), measures["cases"]
    caught = round(alerts * measures["precision"]["value"])
    words = f"raised {alerts} alerts per 1,000 patients and caught {caught} of the {cases} cases"
    assert words in " ".join(conclusion(results))


def test_synthetic_data_is_the_first_thing_said(make_results):
    results = make_results()
    assert "synthetic" not in " ".join(conclusion(results))
    results["data"]["synthetic"] = True
    assert "synthetic" in conclusion(results)[0]


def test_the_folds_own_choice_can_undo_a_flattering_result(make_results):
    results = make_results()
    results["selection"] = {
        "by_fold": ["logistic", "boosting"],
        "test": make_results(signal=0)["models"]["logistic"]["test"],
    }
    assert "no better than chance; quote this figure" in " ".join(conclusion(results))


@pytest.mark.parametrize(("cases", "ending"), [(0, "for their loss."), (7, "They include 7 cases.")])
def test_rows_without_weight_are_named(make_results, cases, ending):
    results = make_results()
    results["cohort"] |= {"too_recent": 30, "cases_without_weight": cases}
    (sentence,) = [each for each in conclusion(results) if "leave out 30 patients whose risk window" in each]
    assert sentence.endswith(ending)


def test_a_rare_event_never_reads_as_zero():
    assert (percent(0.00012), percent(0.157), amount(0.34), amount(1234.5678)) == ("0.012%", "15.7%", "0.34", "1,235")
    assert decimal(-0.001) == "0.00"
