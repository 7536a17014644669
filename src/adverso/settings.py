"""The base of every step's settings, and their errors in the user's words."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from adverso.errors import AdversoError, suggestion

Days = Annotated[int, Field(ge=0, le=36_525, strict=True)]


class Settings(BaseModel):
    """Immutable, checked on creation, and closed: an unknown key is an error that suggests the nearest."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key '{key}'. {suggestion(str(key), cls.model_fields)}")
            return {key: value for key, value in given.items() if value is not None}  # a key left empty is unset
        return given

    @classmethod
    def checked(cls, given: Any, where: str, folder: Path = Path()) -> Self:
        """Settings from a user's values; `where` names the file or command that they came from, in `folder`."""
        try:
            return cls.model_validate(given, context={"folder": folder})
        except ValidationError as error:
            raise AdversoError(f"{where}: {_explain(error.errors()[0])}") from error


def _explain(problem: Mapping[str, Any]) -> str:
    place = ".".join(part for part in problem["loc"] if isinstance(part, str))
    if problem["type"] == "missing" and isinstance(problem["loc"][-1], str):
        return f"the key '{place}' is missing. Add it."
    if problem["type"] == "value_error":
        cause = str(problem["ctx"]["error"])
    else:
        cause = f"{problem['input']!r} can't be used. {problem['msg']}."
    return f"in '{place}', {cause}" if place else cause


def as_list(given: Any) -> Any:
    """Let one value stand for a list of one."""
    return [given] if isinstance(given, str | int) else given
