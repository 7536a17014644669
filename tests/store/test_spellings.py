import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st
from records import CREATININE, Export, code, day

from adverso.features.blocks import Measure
from adverso.features.settings import FeatureSettings
from adverso.features.tallies import Tallies
from adverso.features.timelines import Timelines
from adverso.features.tokens import Tokenizer
from adverso.store.codes import code_name, prefix_ancestors
from adverso.store.history import whole_histories
from adverso.store.units import unit_name


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("ICD10/K922", "ICD10/K92.2"),
        ("icd-10-cm/ k92.2", "ICD10/K92.2"),
        ("ICD10GM/K25.-", "ICD10/K25"),
        ("ICD10/G01*", "ICD10/G01"),
        ("ICD10CM/T887XXA", "ICD10/T88.7XXA"),
        ("ICD10CN/T88.700x004", "ICD10/T88.700X004"),
        ("ICD10CN/M80000/3", "ICD10/M80000/3"),
        ("ICD10/K20-K31", "ICD10/K20-K31"),
        ("ICD9CM/5789", "ICD9/578.9"),
        ("ICD9/e9342", "ICD9/E934.2"),
        ("ICD9/E934", "ICD9/E934"),
        ("ICD9/V5861", "ICD9/V58.61"),
        ("ICD9/00845", "ICD9/008.45"),
        ("ICD9/8.45", "ICD9/008.45"),
        ("icd9proc/4513", "ICD9Proc/45.13"),
        ("ICD10PCS/0dj08zz", "ICD10PCS/0DJ08ZZ"),
        ("atc/m01ah01", "ATC/M01AH01"),
        ("RXNORM/140587", "RxNorm/140587"),
        ("visit/ip", "Visit/IP"),
        ("LAB//50912//mg/dL", "LAB//50912//mg/dL"),
        ("k922", "k922"),
    ],
)
def test_a_code_has_one_spelling(written, stored):
    assert code_name(written) == code_name(stored) == stored


@pytest.mark.parametrize(
    ("stored", "above"),
    [
        ("ICD10/F25.1", "F25 F2 F"),
        ("ICD10/T88.7XXA", "T88.7XX T88.7X T88.7 T88 T8 T"),
        ("ICD10/T88.700X004", "T88.700 T88.70 T88.7 T88 T8 T"),
        ("ICD10/A17.0+G01", "A17.0 A17 A1 A"),
        ("ICD10/M80000/3", ""),  # a tumour's morphology is no osteoporosis
        ("ICD9/531.40", "531.4 531"),
        ("ICD9/E934.2", "E934"),
        ("ICD9Proc/45.13", "45.1 45"),
        ("ATC/M01AH01", "M01AH M01A M01 M"),
        ("SNOMED/74474003", ""),
    ],
)
def test_the_start_of_a_code_is_its_ancestor(stored, above):
    assert prefix_ancestors(stored) == [f"{stored.split('/')[0]}/{each}" for each in above.split()]


@given(st.sampled_from(["ICD10", "ICD9", "ICD9Proc", "ATC", "x"]), st.text("EVk019.x-* µMg/l²", max_size=8))
def test_a_stored_spelling_stays_as_it_is(system, text):
    assert code_name(stored := code_name(f"{system}/{text}")) == stored
    assert unit_name(unit := unit_name(text)) == unit


def test_units_are_pooled_only_where_they_are_the_same():
    alike = [
        ["mg/dL", "mg/dl", "MG/DL", "mg / dL"],
        ["umol/L", "µmol/L", "μmol/l", "UMOL/L"],
        ["10*9/L", "10^9/l", "×10⁹/L", "10E9/L"],
        ["kg/m2", "kg/m²", "KG/M^2"],
        ["mm[Hg]", "mmHg", "mm Hg"],
        ["g/dL", "G/DL"],
        ["ratio", "Ratio"],
        *(["mU/L", "mU/l"], ["MU/L"], ["mIU/mL", "m[iU]/mL"], ["MIU/mL"], ["g/L", "g/l"], ["G/L", "G/l"]),
        *(["mM"], ["mm"], ["109/L"], ["munits", "mUnits"], ["Munits", "MUnits"], ["OMOP/8840"]),
    ]
    assert [{unit_name(unit) for unit in group} for group in alike] == [{group[0]} for group in alike]


def test_a_lab_in_two_units_is_two_features_and_two_kinds_of_token(tmp_path):
    export = Export()
    for number in range(10):
        export.patient().lab(CREATININE, -2, 1, ["mg/dl", "MG/DL"][number % 2])
        export.lab(CREATININE, -1, 90, ["µmol/L", "umol/l"][number % 2])
    store = export.store(tmp_path)
    rows = whole_histories(store.subjects, day(0))
    labs = Tallies.of(store, rows, FeatureSettings(look_back_days=[])).labs
    means = dict(zip(labs.keys, labs.matrix(Measure("mean")).toarray().T.tolist(), strict=True))
    assert means == {(code(CREATININE), "mg/dL"): [1] * 10, (code(CREATININE), "umol/L"): [90] * 10}
    tokens = Tokenizer().fit(Timelines.of(store, rows)).vocabulary
    assert {token.split("[")[1].split("]")[0] for token in tokens if "LOINC/c301[" in token} == {"mg/dL", "umol/L"}


def test_the_writer_respells_a_source_and_adds_the_hierarchy(tmp_path):
    export = Export().patient().condition(1, 0).condition(2, 1)
    columns = ("concept_id", "vocabulary_id", "concept_code", "concept_name")
    concepts = [(1, "ICD10CM", "K922", "Bleed"), (2, "ICD10", "k92.2", "Haemorrhage")]
    export.tables["concept"] = [dict(zip(columns, each, strict=True)) for each in concepts]
    store = export.store(tmp_path, vocabulary=False)
    [line] = store.codes.filter(pc.field("domain") == "condition").to_pylist()
    assert (line["code"], line["description"], line["events"], line["patients"]) == ("ICD10/K92.2", "Bleed", 2, 1)
    assert (line["parent_codes"], line["ancestors"]) == (["ICD10/K92"], ["ICD10/K", "ICD10/K9", "ICD10/K92"])
