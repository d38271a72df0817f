"""A client's request, and its one reply."""

import json
from typing import Any, Self

import numpy as np

from botrail_usd.errors import BotrailError, unknown_name


class Message:
    """A request that a client of `botrail-usd serve` sent to a plugin.

    Answer it with `reply` or `fail`; only the first answer counts. Inside `with message:`, a `BotrailError` becomes the
    answer, and the cell keeps running.

    Attributes:
        endpoint: The name of the request, which is one of the plugin's `endpoints`.
        data: The request's fields, by name.
        answer: The answer, or None while there is none.
    """

    def __init__(self, endpoint: str, data: dict[str, Any]) -> None:
        self.endpoint, self.data = endpoint, data
        self.answer: dict[str, Any] | None = None

    def expect(self, *required: str, optional: tuple[str, ...] = ()) -> None:
        """Checks the request's fields. It raises a `BotrailError` if one is missing, or is not listed here.

        Args:
            required: The names of the fields that the request must have.
            optional: The names of the other fields that it may have.
        """
        for key in self.data:
            if key not in required + optional:
                raise unknown_name("field", key, required + optional, self.endpoint)
        for key in required:
            if key not in self.data:
                raise BotrailError(f"{self.endpoint}: the field {key!r} is missing")

    def reply(self, result: Any = None) -> None:
        """Answers the request with success.

        Args:
            result: The value to send, which is copied: anything that JSON can hold. numpy arrays become lists.
        """
        if self.answer is None:
            self.answer = {"ok": True, "result": json.loads(json.dumps(result, allow_nan=False, default=_plain))}

    def fail(self, reason: str) -> None:
        """Answers the request with an error.

        Args:
            reason: The text that tells the client what went wrong.
        """
        if self.answer is None:
            self.answer = {"ok": False, "error": str(reason)}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        if isinstance(error, BotrailError):
            self.fail(str(error))
        return isinstance(error, BotrailError)


def _plain(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"JSON cannot hold {value!r}")
