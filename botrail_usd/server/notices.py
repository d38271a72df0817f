"""What a served cell tells its user while it runs."""

import logging
from collections import Counter

from botrail_usd.tables.text import printable


class Notices:
    """Logs a trouble when it has come 1, 2, 4, 8 and so on times, so that no client can fill the terminal."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def say(self, trouble: str, text: str) -> None:
        self._counts[trouble] += 1
        count = self._counts[trouble]
        if count.bit_count() == 1:
            logging.getLogger("botrail_usd").warning("%s%s", printable(text), f" ({count} times)" if count > 2 else "")
