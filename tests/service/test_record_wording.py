import pytest

from adverso.service.record.reader import Event
from adverso.service.record.wording import amount


@pytest.mark.parametrize(
    ("fields", "words"),
    [({"dose": 0}, ""), ({"dose": 0, "unit": "mg"}, "0 mg"), ({"dose": 30}, "30"), ({"value": 0}, "0")],
)
def test_a_dose_of_zero_shows_only_with_a_unit(fields, words):
    assert amount(Event(**dict.fromkeys(Event._fields) | fields)) == words
