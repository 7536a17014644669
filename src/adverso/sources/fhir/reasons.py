"""Why a FHIR resource is set aside, beside the reasons that all sources share."""

from adverso.sources import ledger

NOT_UTF8 = "not UTF-8 text"
NO_TYPE = "no valid resourceType"
NO_CODE = "no code"

NO_RESOURCE = "entry with no resource"
UNREAD_TYPE = "type is not read"
OLD_VERSION = "earlier version"
MERGED = "merged into another patient"
UNUSED = "no event refers to it"
UNKNOWN_ITEM = "unknown medication or device"
NOT_A_PATIENT = "subject is no patient"
UNDATED = "history with no date"
DOUBTED = "only possible, by its note"
RETOLD = "same as its Condition"
NO_VALUES = "panel with no values"
NO_TEXT = "no text of its own"
LINKED_TEXT = "text is only at an address"
NOT_TEXT = "attachment is not text"
BAD_TEXT = "unreadable attachment"
DOUBLED_TEXT = "same text as a DocumentReference"

# Resources set aside for these reasons could not be read.
REMEDIES = {
    NOT_UTF8: "FHIR files are UTF-8: export them again, or name their encoding with --encoding.",
    ledger.NO_PERSON: "Give every resource a reference to its patient.",
    ledger.NO_TIME: "Export the resources with their dates, or with the Encounters that they refer to.",
    **dict.fromkeys((ledger.BAD_TIME, ledger.BAD_END), "Write times like 2024-03-31 or 2024-03-31T14:30:00+01:00."),
    ledger.BAD_JSON: "Export the file again, with one whole resource on each line or one Bundle in each file.",
    NO_TYPE: "Give every resource its resourceType, and move other JSON out of the export.",
    NO_CODE: "Export FHIR R4, with a code or a text in every resource.",
    BAD_TEXT: "Write attachments in base64, and name their charset in contentType unless it is UTF-8.",
}
LOSSES = (UNKNOWN_ITEM, UNDATED, LINKED_TEXT, NOT_TEXT)
