"""`adverso new`: commented study files to start from."""

from importlib.resources import files

from adverso.errors import AdversoError, suggestion

TEMPLATES = {
    "nsaid-ulcer": "Peptic ulcer after a first oral NSAID",
    "anticoagulant-bleed": "Non-traumatic intracranial haemorrhage after a first oral anticoagulant",
    "chemotherapy-fever": "Neutropenic fever after a first cycle of chemotherapy",
    "predict": "Any event after any drug, with the optional keys explained",
}


def new(template: str | None = None) -> str:
    """The text of a study file, to save and edit. `TEMPLATES` has the names."""
    if template not in TEMPLATES:
        cause = "name a template."
        if template:
            cause = f"there is no template '{template}'. {suggestion(str(template), TEMPLATES)}"
        choices = "".join(f"\n  {name}: {description}" for name, description in TEMPLATES.items())
        raise AdversoError(f"new: {cause} The templates are:{choices}")
    return (files("adverso.runs") / "template_files" / f"{template}.yaml").read_text(encoding="utf-8")
