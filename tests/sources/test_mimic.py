import gzip
from datetime import date, datetime

import duckdb
import pytest

import adverso
from adverso import AdversoError

THIRD = {
    "PATIENTS": """ROW_ID,SUBJECT_ID,GENDER,DOB,DOD
1,1,F,2090-06-15 00:00:00,2150-03-09 00:00:00
2,2,M,1850-03-01 00:00:00,
3,3,M,1905-03-01 00:00:00,""",
    "ADMISSIONS": """ROW_ID,SUBJECT_ID,HADM_ID,ADMITTIME,DISCHTIME,DEATHTIME,ADMISSION_TYPE,ETHNICITY
1,1,11,2150-03-01 08:00:00,2150-03-09 15:00:00,2150-03-09 15:00:00,EMERGENCY,ASIAN
2,2,21,2150-03-01 08:00:00,2150-02-28 08:00:00,,ELECTIVE,UNKNOWN/NOT SPECIFIED
3,3,31,2205-03-01 08:00:00,2205-03-02 08:00:00,,ELECTIVE,WHITE""",
    "DIAGNOSES_ICD": """ROW_ID,SUBJECT_ID,HADM_ID,SEQ_NUM,ICD9_CODE
1,1,11,1,"0389"
1,1,11,1,"0389"
2,1,11,2,"E9342"
3,1,11,,
4,1,99,1,"4019"
5,2,21,1,"V3000" """,
    "PROCEDURES_ICD": "ROW_ID,SUBJECT_ID,HADM_ID,SEQ_NUM,ICD9_CODE\n1,1,11,1,0066",
    "CPTEVENTS": "ROW_ID,SUBJECT_ID,HADM_ID,COSTCENTER,CHARTDATE,CPT_CD\n1,1,11,ICU,,99291",
    "DRGCODES": "ROW_ID,SUBJECT_ID,HADM_ID,DRG_TYPE,DRG_CODE\n1,1,11,HCFA,14\n2,1,11,APR ,7204",
    "PRESCRIPTIONS": """ROW_ID,SUBJECT_ID,HADM_ID,STARTDATE,ENDDATE,DRUG,NDC,DOSE_VAL_RX,DOSE_UNIT_RX,ROUTE
1,1,11,2150-03-02 00:00:00,2150-03-04 00:00:00,Heparin Sodium,00074779362,"25,000",UNIT,IV DRIP
2,1,11,2150-03-02 00:00:00,2150-03-04 00:00:00,Senna,0,1-2,TAB,PO""",
    "LABEVENTS": """ROW_ID,SUBJECT_ID,HADM_ID,ITEMID,CHARTTIME,VALUE,VALUENUM,VALUEUOM
1,1,11,50912,2150-03-02 06:00:00,1.2,1.2,mg/dL
2,1,,51000,2150-03-02 06:00:00,GREATER THAN 150,,sec""",
    "D_LABITEMS": "ROW_ID,ITEMID,LABEL,FLUID,CATEGORY,LOINC_CODE\n1,50912,Creatinine,Blood,Chemistry,2160-0",
    "D_ICD_DIAGNOSES": "ROW_ID,ICD9_CODE,LONG_TITLE\n1,0389,Septicemia",
    "D_ITEMS": "ROW_ID,ITEMID,LABEL\n1,211,Heart Rate\n2,225798,Vancomycin\n3,30131,Propofol",
    "CHARTEVENTS": """ROW_ID,SUBJECT_ID,HADM_ID,ITEMID,CHARTTIME,STORETIME,VALUE,VALUENUM,VALUEUOM,ERROR
1,1,11,211,2150-03-02 06:00:00,2150-03-02 07:00:00,80,80,BPM,0
2,1,11,211,2150-03-02 06:00:00,2150-03-02 07:00:00,800,800,BPM,1""",
    "INPUTEVENTS_MV": """
ROW_ID,SUBJECT_ID,HADM_ID,STARTTIME,ENDTIME,ITEMID,AMOUNT,STORETIME,CANCELREASON,STATUSDESCRIPTION
1,1,11,2150-03-03 06:00:00,2150-03-03 08:00:00,225798,1,2150-03-03 05:00:00,0,FinishedRunning
2,1,11,2150-03-03 06:00:00,2150-03-03 08:00:00,225798,9,2150-03-03 05:00:00,0,Rewritten""",
    "INPUTEVENTS_CV": "ROW_ID,SUBJECT_ID,HADM_ID,CHARTTIME,ITEMID,AMOUNT\n1,1,11,2150-03-03 06:00:00,30131,50",
    "MICROBIOLOGYEVENTS": """
ROW_ID,SUBJECT_ID,HADM_ID,CHARTDATE,CHARTTIME,SPEC_ITEMID,SPEC_TYPE_DESC,ORG_ITEMID,ORG_NAME
1,1,11,2150-03-02 00:00:00,2150-03-02 06:00:00,70012,BLOOD CULTURE,80002,ESCHERICHIA COLI""",
    "NOTEEVENTS": """ROW_ID,SUBJECT_ID,HADM_ID,CHARTDATE,CHARTTIME,STORETIME,CATEGORY,ISERROR,TEXT
1,1,11,2150-03-09,,,Discharge summary,,"Fever, rash, cough, pain, nausea, chills, sweats, falls, ""fits"", thirst.

Died."
2,1,11,2150-03-02,2150-03-02 06:00:00,2150-03-02 07:00:00,Nursing,,Slept.
3,1,11,2150-03-02,2150-03-02 06:00:00,2150-03-02 07:00:00,Nursing,1,Wrong patient.""",
}
FOURTH = {
    "hosp/patients": "subject_id,gender,anchor_age,anchor_year,dod\n1,F,60,2150,2150-06-01",
    "hosp/admissions": "subject_id,hadm_id,admittime,dischtime\n1,11,2150-03-01 08:00:00,2150-03-09 15:00:00",
    "hosp/procedures_icd": "subject_id,hadm_id,seq_num,chartdate,icd_code,icd_version\n1,11,1,2150-03-02,0DJD8ZZ,10",
    "hosp/prescriptions": """subject_id,hadm_id,starttime,stoptime,drug,ndc
1,11,2150-03-02 06:00:00,2150-03-04 06:00:00,Celecoxib,25152031""",
    "hosp/labevents": """labevent_id,subject_id,itemid,charttime,storetime,value,valuenum,comments
1,1,50912,2150-03-02 06:00:00,2150-03-02 07:00:00,___,2.3,
2,1,51003,2150-03-02 06:00:00,2150-03-02 07:00:00,,,<0.01.  More words.
3,1,51464,2150-03-02 06:00:00,,,,NEG.""",
    "hosp/emar": """subject_id,hadm_id,emar_id,charttime,medication,event_txt,storetime
1,11,1-1,2150-03-02 06:00:00,HEParin,Administered,2150-03-02 07:00:00
1,11,1-2,2150-03-03 06:00:00,HEParin,Not Given,2150-03-03 07:00:00""",
    "hosp/microbiologyevents": """subject_id,chartdate,charttime,storedate,storetime,test_itemid,org_itemid
1,2150-03-02 00:00:00,2150-03-02 06:00:00,2150-03-04 00:00:00,2150-03-04 07:00:00,90201,""",
    "hosp/omr": """subject_id,chartdate,result_name,result_value
1,2150-02-01,Blood Pressure,127/48
1,2150-02-01,Weight (Lbs),165.3""",
    "icu/procedureevents": """subject_id,hadm_id,starttime,endtime,storetime,itemid,value
1,11,2150-03-02 06:00:00,2150-03-04 06:00:00,2150-03-02 07:00:00,225792,2880""",
    "ed/edstays": "subject_id,hadm_id,stay_id,intime,outtime\n1,11,31,2150-03-01 03:00:00,2150-03-01 09:00:00",
    "ed/diagnosis": "subject_id,stay_id,seq_num,icd_code,icd_version,icd_title\n1,31,1,K922,10,GI HEMORRHAGE",
    "ed/triage": "subject_id,stay_id,temperature,heartrate,pain\n1,31,,110.0000,unable\n1,31,,,",
    "note/radiology": """note_id,subject_id,hadm_id,charttime,storetime,text
1-RR-1,1,11,2150-03-02 06:00:00,2150-03-03 07:00:00,No bleed.""",
}


def at(day, hour=None):
    """Without an hour, the end of that day."""
    return datetime(2150, 3, day, 23, 59, 59, 999999) if hour is None else datetime(2150, 3, day, hour)


def write(folder, tables, ending=".csv.gz"):
    for name, text in tables.items():
        path = folder / f"{name}{ending}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(text.strip().encode()) if ending.endswith("gz") else text.encode())
    return folder


class Imported:
    def __init__(self, source, **options):
        self.store = source.with_name(f"{source.name}-store")
        result = adverso.ingest(source, self.store, **options)
        self.notes, self.ledger = " ".join(result["notes"]), {entry["table"]: entry for entry in result["ledger"]}

    def rows(self, files, columns, where="true"):
        return duckdb.sql(f"select {columns} from '{self.store}/{files}.parquet' where {where} order by all").fetchall()

    def event(self, code, columns):
        [found] = self.rows("data/*", columns, f"code = '{code}'")
        return found


@pytest.fixture(scope="module")
def third(tmp_path_factory):
    return Imported(write(tmp_path_factory.mktemp("third"), THIRD))


@pytest.fixture(scope="module")
def fourth(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fourth")
    write(folder / "mimiciv/3.1", FOURTH, ".csv")
    return Imported(folder)


def test_hidden_ages_become_the_documented_median(third):
    people = third.rows("metadata/subjects", "source_id, birth, death, sex, race")
    assert people[0] == ("1", date(2090, 6, 15), date(2150, 3, 9), "female", "ASIAN")
    assert (date(2150, 3, 1) - people[1][1]).days / 365.25 == pytest.approx(91.4, abs=0.02)
    assert (date(2205, 3, 1) - people[2][1]).days / 365.25 == pytest.approx(91.4, abs=0.02)
    assert people[1][4] is None
    assert "2 patients are over 89" in third.notes


def test_birth_comes_from_the_anchor(fourth):
    assert fourth.rows("metadata/subjects", "birth, death") == [(date(2090, 1, 1), date(2150, 6, 1))]


@pytest.mark.parametrize(
    "code", ["ICD9/038.9", "ICD9/E934.2", "ICD9Proc/00.66", "CPT4/99291", "DRG/HCFA-014", "DRG/APR-7204"]
)
def test_bills_are_dated_at_admission_and_known_at_discharge(third, code):
    assert third.event(code, "time, known_at, billed") == (at(1, 8), at(9, 15), True)


@pytest.mark.parametrize(
    ("code", "columns", "expected"),
    [
        ("ICD9/V30.00", "known_at", (at(1, 8),)),  # discharged before the admission
        ("LOINC/2160-0", "source_code, value, unit", ("ITEM/50912", 1.2, "mg/dL")),
        ("ITEM/51000", "operator, value, text_value", (">", 150, None)),
        ("ITEM/211", "time, known_at, value", (at(2, 6), at(2, 7), 80)),
        ("ITEM/80002", "source_code, known_at", ("ITEM/70012", at(7, 6))),
        ("DRUG/heparin sodium", "source_code, dose, route", ("NDC/00074779362", 25000, "intravenous")),
        ("DRUG/heparin sodium", "known_at, end_known_at", (at(2), at(4))),
        ("DRUG/senna", "source_code, dose, route", (None, None, "oral")),
        ("DRUG/vancomycin", "source_code, known_at, dose", ("ITEM/225798", at(3, 6), 1)),
        ("DRUG/propofol", "time, dose", (at(3, 6), 50)),
    ],
)
def test_events_of_mimic_iii(third, code, columns, expected):
    assert third.event(code, columns) == expected


@pytest.mark.parametrize(
    ("code", "columns", "expected"),
    [
        ("ICD10PCS/0DJD8ZZ", "time, known_at", (at(2, 0), at(9, 15))),
        ("ICD10/K92.2", "time, known_at", (at(1, 3), at(1, 9))),
        ("ITEM/50912", "time, known_at, value, text_value", (at(2, 6), at(2, 7), 2.3, None)),
        ("ITEM/51003", "operator, value", ("<", 0.01)),
        ("ITEM/51464", "known_at, text_value", (at(2, 6), "NEG")),
        ("ITEM/90201", "time, known_at", (at(2, 6), at(4, 7))),
        ("ITEM/225792", "value, end_known_at", (None, at(4, 6))),
        ("DRUG/heparin", "time, known_at", (at(2, 6), at(2, 7))),
        ("DRUG/celecoxib", "source_code, end_known_at", ("NDC/00025152031", at(4, 6))),
        ("LOINC/8480-6", "value", (127,)),
        ("LOINC/8462-4", "value", (48,)),
        ("LOINC/29463-7", "value, unit", (165.3, "[lb_av]")),
        ("LOINC/8867-4", "time, value", (at(1, 3), 110)),
        ("LOINC/72514-3", "text_value", ("unable",)),
    ],
)
def test_events_of_mimic_iv(fourth, code, columns, expected):
    assert fourth.event(code, columns) == expected


def test_notes_are_known_when_stored(third, fourth):
    assert third.rows("notes/*", "note_id, visit_id, title, known_at, text[-5:]") == [
        ("1", "11", "Discharge summary", at(9), "Died."),
        ("2", "11", "Nursing", at(2, 7), "lept."),
    ]
    assert fourth.rows("notes/*", "note_id, title, time, known_at") == [("1-RR-1", "radiology", at(2, 6), at(3, 7))]


def test_names_and_parents(third):
    codes = {code: rest for code, *rest in third.rows("metadata/codes", "code, description, ancestors")}
    assert codes["ICD9/038.9"] == ["Septicemia", ["ICD9/038"]]
    assert codes["LOINC/2160-0"] == ["Creatinine (Blood)", []]
    assert codes["DRUG/heparin sodium"] == ["Heparin Sodium", ["DRUG/heparin"]]


def test_the_ledger_counts_each_row_once(third, fourth):
    error = {"entered in error, cancelled or rewritten": 1}
    assert {name: entry["set_aside"] for name, entry in third.ledger.items() if entry["set_aside"]} == {
        "diagnoses_icd": {"exact repeat": 1, "no code": 1, "stay not in admissions or edstays": 1},
        **dict.fromkeys(("chartevents", "inputevents_mv", "noteevents"), error),
    }
    assert {name: entry["read"] for name, entry in fourth.ledger.items()} == {
        name.split("/")[1]: text.count("\n") for name, text in FOURTH.items()
    }
    assert fourth.ledger["triage"]["set_aside"] == {"no result": 1}
    assert "1 rows of diagnoses_icd were set aside (no code)" in third.notes
    assert "labevents has no storetime" in third.notes
    assert "labevents has no storetime" not in fourth.notes


def test_codes_saved_as_numbers_are_noticed(tmp_path, third):
    tables = {name: THIRD[name] for name in ("PATIENTS", "ADMISSIONS")}
    tables["PROCEDURES_ICD"] = "SUBJECT_ID,HADM_ID,ICD9_CODE\n1,11,66\n1,11,4513"
    tables["D_ICD_PROCEDURES"] = "ICD9_CODE,LONG_TITLE\n0066,Angioplasty\n4513,Endoscopy"
    assert "1 ICD-9 codes seem to have lost their leading zeros" in Imported(write(tmp_path / "in", tables)).notes
    assert "leading zeros" not in third.notes


def test_doses_with_decimal_commas_and_names_with_odd_spaces(tmp_path):
    orders = "SUBJECT_ID;STARTDATE;DRUG;DOSE_VAL_RX\n1;2150-03-02;Heparin\xa0Sodium;5.000\n1;2150-03-02;Digoxin;0,125"
    tables = {name: THIRD[name] for name in ("PATIENTS", "ADMISSIONS")} | {"PRESCRIPTIONS": orders}
    found = Imported(write(tmp_path / "in", tables)).rows("data/*", "code, dose", "domain = 'drug'")
    assert found == [("DRUG/digoxin", 0.125), ("DRUG/heparin sodium", 5000)]


def test_a_vocabulary_gives_a_prescription_the_rxnorm_code_of_its_ndc(tmp_path):
    vocabulary = {
        "CONCEPT": "concept_id,concept_name,domain_id,vocabulary_id,standard_concept,concept_code\n"
        "1,Celebrex bottle,Drug,NDC,,00025152031\n2,celecoxib 100 MG,Drug,RxNorm,S,205322",
        "CONCEPT_RELATIONSHIP": "concept_id_1,concept_id_2,relationship_id\n1,2,Maps to",
    }
    tables = {name: FOURTH[name] for name in ("hosp/patients", "hosp/admissions", "hosp/prescriptions")}
    found = Imported(write(tmp_path / "in", tables), vocabulary=write(tmp_path / "athena", vocabulary))
    assert found.event("RxNorm/205322", "source_code") == ("DRUG/celecoxib",)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"PATIENTS": None}, "no patients table"),
        ({"PATIENTS": THIRD["PATIENTS"] + "\n4,1,M,2090-06-15,"}, "rows 1 and 4 .* same subject_id"),
        ({"PATIENTS": THIRD["PATIENTS"] + "\n4,4,M,long ago,"}, "row 4 .* dob or dod"),
        ({"PATIENTS": "SUBJECT_ID,GENDER\n77,F"}, "no event's subject_id"),
        ({"LABEVENTS": "SUBJECT_ID,CHARTTIME\n1,2150-03-01"}, "no column itemid"),
        ({"DIAGNOSES_ICD": "SUBJECT_ID,HADM_ID,ICD_CODE\n1,11,V10"}, "no column icd_version"),
        ({"copy/ADMISSIONS": THIRD["ADMISSIONS"]}, "could both be the admissions table"),
    ],
)
def test_a_broken_export_is_named(tmp_path, change, cause):
    tables = {name: THIRD[name] for name in ("PATIENTS", "ADMISSIONS")} | change
    with pytest.raises(AdversoError, match=cause):
        Imported(write(tmp_path / "in", {name: text for name, text in tables.items() if text}))
