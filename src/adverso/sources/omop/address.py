"""The address of a database, which shows itself without its password."""

import re
from collections.abc import Mapping
from urllib.parse import urlencode

from adverso.errors import AdversoError

# A URL that has been through `Path` has one slash left. A Windows drive has one letter.
_ANY_URL = re.compile(r"\s*(jdbc:)?\w[\w+]+:[/\\]")
_HOST = r"(?:\[[\w:.%]+\]|[\w.%-]*)(?::\d+)?"
# Strict, since libpq would take a part of a password with a bare @ or / for the host, and look it up.
_POSTGRES = re.compile(
    rf"(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?://(?P<user>[^@/?]*@)?(?P<hosts>{_HOST}(?:,{_HOST})*)"
    r"(?:/(?P<database>[^@?/:&=;]*))?(?:\?(?P<settings>[^@]*))?",
    re.IGNORECASE,
)


def is_address(source: object) -> bool:
    return bool(_ANY_URL.match(str(source)))


class Address:
    def __init__(self, url: object) -> None:
        parts = _POSTGRES.fullmatch(str(url).strip())
        if not parts:
            raise AdversoError(
                "The source is an address, but not of the form postgresql://user@host:5432/database. Give a folder or "
                "such an address, as text. Put the password in the variable PGPASSWORD, or write its @ / ? and % as "
                "%40 %2F %3F and %25."
            )
        self._parts = parts.groupdict("")

    def __repr__(self) -> str:
        return "postgresql://{hosts}/{database}".format_map(self._parts)

    def secret_url(self, defaults: Mapping[str, str]) -> str:
        """For the driver alone. Of two settings with one name, it takes the later."""
        settings = "&".join(filter(None, (urlencode(defaults), self._parts["settings"])))
        return "postgresql://{user}{hosts}/{database}?".format_map(self._parts) + settings
