"""The tables of MIMIC-III and MIMIC-IV, as data."""

from dataclasses import replace

from adverso.sources.mimic import spelling
from adverso.sources.mimic.template import NOTHING, Layout

NO_CODE = "no code"
NO_STAY = "stay not in admissions or edstays"
IN_ERROR = "entered in error, cancelled or rewritten"
CULTURE_DAYS = 5


def _start_of(stay: str) -> str:
    return f"(select min(start) from mimic_stays s where s.id = {stay} and s.subject = {{subject_id:id}})"


def _billed(domain: str, code: str, *, stay: str = "{hadm_id:id}", name: str = NOTHING) -> Layout:
    time = f"coalesce({{chartdate?:time}}, {_start_of(stay)})"
    orphans = ((f"{time} is null", NO_STAY),)
    row_id = f"coalesce({{row_id:id}}, {stay} || '/' || {{seq_num:id}})"
    return Layout(domain, time, code, name, visit=stay, row_id=row_id, billed=True, aside=orphans)


def _vital_signs(time: str, stay: str, aside: tuple[tuple[str, str], ...] = ()) -> tuple[Layout, ...]:
    signs = {
        "temperature": ("LOINC/8310-5", "Body temperature", "'[degF]'"),
        "heartrate": ("LOINC/8867-4", "Heart rate", "'/min'"),
        "resprate": ("LOINC/9279-1", "Respiratory rate", "'/min'"),
        "o2sat": ("LOINC/59408-5", "Oxygen saturation by pulse oximetry", "'%'"),
        "sbp": ("LOINC/8480-6", "Systolic blood pressure", "'mm[Hg]'"),
        "dbp": ("LOINC/8462-4", "Diastolic blood pressure", "'mm[Hg]'"),
        "pain": ("LOINC/72514-3", "Pain score", NOTHING),
        "acuity": ("ED/acuity", "Triage acuity", NOTHING),
        "rhythm": ("ED/rhythm", "Heart rhythm", NOTHING),
        "chiefcomplaint": ("ED/complaint", "Chief complaint", NOTHING),
    }
    base = Layout("measurement", time, "", visit=stay, aside=aside)
    return tuple(
        replace(base, code=f"'{code}'", name=f"'{name}'", words=f"{{{column}}}", unit=unit, only_if=present)
        for column, (code, name, unit) in signs.items()
        for present in [f"{{{column}}} is not null"]
    )


def _pressure(part: int, code: str, name: str) -> Layout:
    words = f"nullif(split_part({{result_value}}, '/', {part}), '')"
    only_if = f"{{result_name}} = 'Blood Pressure' and {words} is not null"
    return Layout(
        "measurement", "{chartdate:time}", f"'{code}'", f"'{name}'", words=words, unit="'mm[Hg]'", only_if=only_if
    )


_ITEM = "'ITEM/' || {itemid:id}"
_ICD_VERSION = "if({icd9_code?} is null, {icd_version|icd9_code:id}, '9')"
DIAGNOSIS = f"map {{'9': 'ICD9/', '10': 'ICD10/'}}[{_ICD_VERSION}] || upper({{icd_code|icd9_code}})"
PROCEDURE = f"map {{'9': 'ICD9Proc/', '10': 'ICD10PCS/'}}[{_ICD_VERSION}] || upper({{icd_code|icd9_code}})"
_CPT = "if(regexp_matches({0}, '^[A-Za-z]'), 'HCPCS/', 'CPT4/') || upper({0})".format
_NDC = "'NDC/' || lpad(nullif(ltrim({ndc:id}, '0'), ''), 11, '0')"
_ERRORS = (("{error|iserror:id} = '1' or {cancelreason:id} > '0' or {statusdescription} = 'Rewritten'", IN_ERROR),)
_ED_STAY = "{stay_id:id}"
_MEASURE = f"map {spelling.OUTPATIENT_MEASURES}[{{result_name}}]"

_STAY = Layout(
    "visit",
    "{admittime:time}",
    "'Visit/IP'",
    "'Inpatient stay'",
    "'ADMISSION/' || {admission_type}",
    end="if({dischtime:time} between '1000-01-01' and {admittime:time}, {admittime:time}, {dischtime:time})",
    row_id="{hadm_id:raw}",
)
_CHART = Layout("measurement", "{charttime:time}", _ITEM, number="valuenum", words="{value}", unit="{valueuom}")
_INPUT = Layout(
    "drug",
    "{starttime|charttime:time}",
    _ITEM,
    end="{endtime:time}",
    dose="{amount:number}",
    unit="{amountuom}",
    route="""coalesce({originalroute}, case
        when regexp_matches({ordercategoryname}, 'Drips|Fluid|Bolus|[(]IV[)]|Blood|Parenteral') then 'intravenous'
        when contains({ordercategoryname}, 'Enteral') then 'enteral' end)""",
    aside=_ERRORS,
)
# The value of an ICU procedure is its duration, which nobody knows at its start.
_PROCEDURE = Layout("procedure", "{starttime:time}", _ITEM, end="{endtime:time}", aside=_ERRORS)
_CULTURE_TIME = "coalesce({charttime?:time}, {chartdate?:time})"
_COMMENT = r"nullif(regexp_extract({comments}, '^(.{1,30}?)\.(\s|$)', 1), '')"

EVENTS: dict[str, tuple[Layout, ...]] = {
    "admissions": (_STAY,),
    "edstays": (
        Layout("visit", "{intime:time}", "'Visit/ER'", "'Emergency visit'", end="{outtime:time}", visit=_ED_STAY),
    ),
    "icustays": (
        Layout(
            "observation",
            "{intime:time}",
            "'UNIT/ICU'",
            "'Intensive care'",
            "'UNIT/' || {first_careunit}",
            end="{outtime:time}",
            row_id="{stay_id|icustay_id:raw}",
        ),
    ),
    "transfers": (
        Layout(
            "observation",
            "{intime:time}",
            "'UNIT/' || {careunit|curr_careunit}",
            end="{outtime:time}",
            row_id="{transfer_id|row_id:raw}",
            aside=(("{careunit|curr_careunit} is null or {eventtype} = 'discharge'", "no care unit"),),
        ),
    ),
    "services": (Layout("observation", "{transfertime:time}", "'SERVICE/' || {curr_service}"),),
    "diagnoses_icd": (_billed("condition", DIAGNOSIS),),
    "diagnosis": (_billed("condition", DIAGNOSIS, stay=_ED_STAY, name="{icd_title}"),),
    "procedures_icd": (_billed("procedure", PROCEDURE),),
    "hcpcsevents": (_billed("procedure", _CPT("{hcpcs_cd}"), name="{short_description}"),),
    "cptevents": (_billed("procedure", _CPT("{cpt_cd}"), name="coalesce({description}, {subsectionheader})"),),
    "drgcodes": (
        _billed(
            "observation",
            "'DRG/' || {drg_type} || '-' || repeat('0', 3 - length({drg_code:id})) || {drg_code:id}",
            name="{description}",
        ),
    ),
    "prescriptions": (
        Layout(
            "drug",
            "{starttime|startdate:time}",
            spelling.drug_code("{drug}"),
            "{drug}",
            _NDC,
            end="if({stoptime:time} between '1000-01-01' and {starttime:time}, null, {stoptime|enddate:time})",
            dose="{dose_val_rx:amount}",
            unit="{dose_unit_rx}",
            route="{route}",
            aside=(("{drug} is null", spelling.NO_DRUG),),
        ),
    ),
    "emar": (
        Layout(
            "drug",
            "{charttime:time}",
            spelling.drug_code("{medication}"),
            "{medication}",
            row_id="{emar_id:raw}",
            aside=(
                (f"regexp_matches({{event_txt}}, '{spelling.NOT_GIVEN_WORDS}')", spelling.NOT_GIVEN),
                (f"regexp_matches({{event_txt}}, '{spelling.NO_DOSE_WORDS}')", spelling.NO_DOSE),
                ("{medication} is null", spelling.NO_DRUG),
            ),
        ),
    ),
    **{
        table: (
            Layout(
                "drug",
                "{charttime:time}",
                spelling.drug_code("{name}"),
                "{name}",
                _NDC,
                visit=_ED_STAY,
                aside=(("{etc_rn|gsn_rn:id} > '1'", "another code or class of the same drug"),),
            ),
        )
        for table in ("medrecon", "pyxis")
    },
    # MIMIC-IV moved many results that are no number into the first sentence of the comments.
    "labevents": (
        replace(
            _CHART,
            row_id="{labevent_id|row_id:raw}",
            words=f"if(coalesce({{value}}, '___') = '___', {_COMMENT}, {{value}})",
        ),
    ),
    "microbiologyevents": (
        Layout(
            "measurement",
            _CULTURE_TIME,
            "'ITEM/' || coalesce({org_itemid?:id}, {test_itemid|spec_itemid:id})",
            "if({org_itemid} is null, {test_name|spec_type_desc}, {org_name})",
            "'ITEM/' || {test_itemid|spec_itemid:id}",
            known=f"coalesce({{storetime:time}}, {{storedate:time}}, {_CULTURE_TIME} + interval {CULTURE_DAYS} day)",
            row_id="{microevent_id|row_id:raw}",
            words="concat_ws('; ', {spec_type_desc}, {ab_name} || ': ' || {interpretation})",
        ),
    ),
    "omr": (
        Layout(
            "measurement",
            "{chartdate:time}",
            f"coalesce({_MEASURE}[1], {{result_name}})",
            "{result_name}",
            words="{result_value}",
            unit=f"{_MEASURE}[2]",
            only_if="{result_name} is distinct from 'Blood Pressure'",
        ),
        _pressure(1, "LOINC/8480-6", "Systolic blood pressure"),
        _pressure(2, "LOINC/8462-4", "Diastolic blood pressure"),
    ),
    "triage": _vital_signs(_start_of(_ED_STAY), _ED_STAY, ((f"{_start_of(_ED_STAY)} is null", NO_STAY),)),
    "vitalsign": _vital_signs("{charttime:time}", _ED_STAY),
    "chartevents": (replace(_CHART, aside=_ERRORS),),
    "outputevents": (replace(_CHART, number="value", aside=_ERRORS),),
    "datetimeevents": (Layout("observation", "{charttime:time}", _ITEM, aside=_ERRORS),),
    "ingredientevents": (replace(_INPUT, domain="observation"),),
    **dict.fromkeys(("inputevents", "inputevents_cv", "inputevents_mv"), (_INPUT,)),
    **dict.fromkeys(("procedureevents", "procedureevents_mv"), (_PROCEDURE,)),
}

NOTES = ("noteevents", "discharge", "radiology")

# A code as the events spell it, and its name.
DICTIONARIES = {
    "d_icd_diagnoses": (DIAGNOSIS, "{long_title}"),
    "d_icd_procedures": (PROCEDURE, "{long_title}"),
    "d_hcpcs": (_CPT("{code}"), "coalesce({long_description}, {short_description})"),
    "d_labitems": (_ITEM, "concat({label}, ' (' || {fluid} || ')')"),
    "d_items": (_ITEM, "{label}"),
}

# Tables whose rows are only counted, and why.
UNUSED = {
    "pharmacy": "the orders are read from prescriptions",
    "emar_detail": "the doses are read from emar",
    **dict.fromkeys(("poe", "poe_detail"), "the order log is not read"),
    **dict.fromkeys(("discharge_detail", "radiology_detail"), "details of notes are not read"),
    **dict.fromkeys(("provider", "caregiver", "caregivers", "callout", "d_cpt"), "not about a patient's health"),
}
