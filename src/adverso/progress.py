"""Progress lines. They go to the `adverso` logger, which the command prints on standard error."""

import logging
import time

log = logging.getLogger("adverso")

_SECONDS_BETWEEN_LINES = 5.0


class Progress:
    """Counts through a long step, and says how far it has come every few seconds."""

    def __init__(self, step: str, total: int) -> None:
        self._step, self._total, self._done = step, total, 0
        self._last_line = time.monotonic()

    def advance(self, amount: int = 1, note: str = "") -> None:
        self._done += amount
        if time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            log.info("%s: %s of %s%s", self._step, f"{self._done:,}", f"{self._total:,}", note and f", {note}")
