"""A year of hook calls in a review database, for the monitoring page. They are written directly."""

from datetime import datetime, timedelta
from uuid import uuid4

import numpy as np

from adverso.service.database import tables
from adverso.service.database.connection import Database

_DAYS = 365


def fill(database: Database, model: str, version: str, calls: int) -> None:
    """Each order has two calls, every patient is scored, and each alert has feedback."""
    dice, today, of_model = np.random.default_rng(0), datetime.now(), {"model": model, "version": version}
    made, days, feedback = [], [], []
    for order, risk in enumerate(dice.beta(2, 6, calls // 2).tolist()):
        back = _DAYS - 1 - 2 * order * _DAYS // calls
        at, fired, silent = today - timedelta(days=back), risk > 0.45, back > 20
        both = of_model | {"patient_id": uuid4().hex, "time": at, "standing": "scored", "risk": risk}
        both["inputs"] = {f"Input {number}": value for number, value in enumerate(dice.random(12).tolist())}
        call = both | {"hook_instance": "", "received_at": at, "called_at": at, "why": "", "fired": fired}
        call["shown"] = fired and not silent
        made += [call | {"card": str(uuid4()), "hook": hook} for hook in ("order-select", "order-sign")]
        alert = ("silent" if silent else "shown") if fired else "none"
        days.append(both | {"day": at.date(), "calls": 2, "last_called_at": at, "alert": alert})
        if fired:
            said = {"outcome": "overridden", "reason": f"Reason {order % 6}", "comment": ""}
            feedback.append(of_model | said | {"card": made[-1]["card"], "day": at.date(), "at": at})
    with database.writing() as connection:
        for table, rows in ((tables.hook_calls, made), (tables.patient_days, days), (tables.card_feedback, feedback)):
            connection.execute(table.insert(), rows)
