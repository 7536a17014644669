"""The opened tables of one OMOP database, whether they came from files or from a server."""

from dataclasses import dataclass, field

from adverso.errors import AdversoError
from adverso.sources.ledger import Account
from adverso.sources.omop.tables import ERAS, OPTIONAL, REQUIRED
from adverso.sources.tables import Table


@dataclass
class Export:
    place: str  # for messages
    tables: dict[str, Table] = field(default_factory=dict)
    unused: list[Account] = field(default_factory=list)  # counted, and set aside whole
    unread: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def wants(self, name: str) -> bool:
        """An era table stands in for its detailed table, which must have been offered before it."""
        detailed = self.tables.get(ERAS.get(name, ""))
        return name in REQUIRED and not (detailed and has_rows(detailed))

    def add(self, table: Table) -> bool:
        """Whether the table has the columns that it needs. Only an optional one may lack them."""
        name = table.account.table
        try:
            for group in REQUIRED[name]:
                table.require(*group)
        except AdversoError as error:
            if name not in OPTIONAL:
                raise
            self.notes += [f"The {name} table is not used. {error}"] if has_rows(table) else []
            return False
        self.tables[name] = table
        return True


def has_rows(table: Table) -> bool:
    """The estimate also counts a header, and rows that are too ragged for the head."""
    return len(table.head) > 0 or table.rows > len(table.parts)
