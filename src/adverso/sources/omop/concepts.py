"""OMOP concepts whose meaning Adverso knows without a vocabulary."""


def _span(first: int, last: int) -> range:
    return range(first, last + 1)


# Type concepts of bills, claims and discharge records. A pharmacy claim (32869) is no part of a stay's bill.
BILLED_TYPES = (
    *(32019, 32821, 32823, 32824),  # EHR billing diagnosis, billing record, discharge record and discharge summary
    *(32810, 32811, 32812, 32813, 32814, 32816),  # claims and cost records
    *(*_span(32844, 32846), *_span(32852, 32855), *_span(32859, 32861)),  # facility, inpatient and outpatient claims
    *(*_span(32866, 32868), *_span(32871, 32875), 32881, 32886),  # payers' records and professional claims
    *(*_span(38000183, 38000244), *_span(44818709, 44818713)),  # before 2020: a diagnosis's position on a claim
    *(*_span(38000248, 38000274), 38000179, 42865906),  # and a procedure's
    *(*_span(45756835, 45756855), *_span(44786627, 44786631)),  # carrier claims; primary and secondary codes
)
BILLED_TYPE_NAMES = r"(?i)\b(claims?|billing|discharge|(in|out)patient (header|detail))\b"
DISCHARGE_STATUSES = (32896, 32903, 32909, 4230359)  # discharge diagnosis, primary, secondary; final diagnosis

# Type concepts of drugs that were ordered, prescribed or dispensed, whose end was planned at the start.
PRESCRIBED_TYPES = (32825, 32833, 32837, 32838, 32839, 32857, 32869, 38000175, 38000176, 38000177, 581452)

# A visit whose concept is one of these or lies under it gets its code. The first match wins.
STAYS = {262: "Visit/ERIP", **dict.fromkeys((9201, 8717, 32037, 581379, 581383, 581384), "Visit/IP")}

# A row of visit_detail is an event WARD_SYSTEM/id, unless its concept is one of these.
WARD_SYSTEM, WHOLE_VISITS = "VisitDetail", (9201, 9202, 262)

OPERATORS = {4171756: "<", 4171754: "<=", 4172704: ">", 4171755: ">="}
SEXES = {8507: "male", 8532: "female"}

_UNITS = {
    8554: "%",
    8541: "/min",
    8848: "10*3/uL",
    8815: "10*6/uL",
    586323: "Cel",
    8582: "cm",
    8583: "fL",
    8713: "g/dL",
    8636: "g/L",
    9529: "kg",
    9531: "kg/m2",
    8840: "mg/dL",
    8751: "mg/L",
    8876: "mm[Hg]",
    8753: "mmol/L",
    8842: "ng/mL",
    8564: "pg",
    8845: "pg/mL",
    8837: "ug/dL",
    8748: "ug/L",
    8749: "umol/L",
}

# concept_id, vocabulary, concept code, name, domain
BUILT_IN = (
    (9201, "Visit", "IP", "Inpatient Visit", "visit"),
    (262, "Visit", "ERIP", "Emergency Room and Inpatient Visit", "visit"),
    (9202, "Visit", "OP", "Outpatient Visit", "visit"),
    (9203, "Visit", "ER", "Emergency Room Visit", "visit"),
    (8515, "Race", "2", "Asian", "race"),
    (8516, "Race", "3", "Black or African American", "race"),
    (8527, "Race", "5", "White", "race"),
    (8557, "Race", "4", "Native Hawaiian or Other Pacific Islander", "race"),
    (8657, "Race", "1", "American Indian or Alaska Native", "race"),
    (38003563, "Ethnicity", "Hispanic", "Hispanic or Latino", "ethnicity"),
    (38003564, "Ethnicity", "Not Hispanic", "Not Hispanic or Latino", "ethnicity"),
    *((concept_id, "UCUM", unit, unit, "unit") for concept_id, unit in _UNITS.items()),
)
