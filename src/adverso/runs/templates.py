"""`adverso new`: commented study files to start from."""

from importlib.resources import files

from adverso.errors import AdversoError, suggestion

TEMPLATES = {
    "nsaid-ulcer": "Peptic ulcer after a first oral NSAID",
    "anticoagulant-bleed": "Non-traumatic intracranial haemorrhage after a first oral anticoagulant",
    "chemotherapy-fever": "Neutropenic fever after a first cycle of chemotherapy",
    "predict": "Any event after any drug, with the optional keys explained",
    "labelled": "Your own labels, predicted from the record",
    "has-bled": "anticoagulant-bleed, with HAS-BLED as a comparator",
    "pretraining": "nsaid-ulcer, pretrained or not and with the domain embedding or not",
    "risk-windows": "nsaid-ulcer, over 2, 4, 8 and 12 weeks",
    "learning-curve": "nsaid-ulcer, learned from fewer and fewer patients",
    "published-design": "nsaid-ulcer, beside the published case-control cut that leaks",
    "transfer": "nsaid-ulcer at a second site, with the three published transfer types",
}
# The file of each of these adds keys to another's.
_BASES = {"has-bled": "anticoagulant-bleed"} | dict.fromkeys(
    ("pretraining", "risk-windows", "learning-curve", "published-design", "transfer"), "nsaid-ulcer"
)


def new(template: str | None = None) -> str:
    """The text of a study file, to save and edit. `TEMPLATES` has the names."""
    if template not in TEMPLATES:
        cause = "name a template."
        if template:
            cause = f"there is no template '{template}'. {suggestion(str(template), TEMPLATES)}"
        choices = "".join(f"\n  {name}: {description}" for name, description in TEMPLATES.items())
        raise AdversoError(f"new: {cause} The templates are:{choices}")
    base = new(_BASES[template]) if template in _BASES else ""
    return base + (files("adverso.runs") / "template_files" / f"{template}.yaml").read_text(encoding="utf-8")
