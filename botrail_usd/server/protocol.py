"""Lines of JSON, to messages and back."""

import json
import re
from typing import Any, NoReturn

from botrail_usd.api.plugins.message import Message
from botrail_usd.limits import MAX_NESTING

_HTTP_REQUEST = re.compile(rb"[A-Za-z-]+ \S+ HTTP/\d")


class Request(Message):
    """A message with the `id` that its reply repeats."""

    id: str | int | None = None

    def reply_line(self, t: float) -> bytes:
        assert self.answer is not None
        return json.dumps({"id": self.id, "t": t, **self.answer}).encode() + b"\n"


def refusal(reason: str) -> Request:
    request = Request("", {})
    request.fail(reason)
    return request


def is_http(line: bytes) -> bool:
    return _HTTP_REQUEST.match(line) is not None


def parse(line: bytes) -> Request:
    """A line that is no proper message gives a request that has failed already."""
    try:
        data = json.loads(line.decode(), parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        return refusal(f"a message must be one line of JSON in UTF-8: {error}")
    if not isinstance(data, dict):
        return refusal('a message must be a JSON object, such as {"endpoint": "status"}')
    if _too_deep(data):
        return refusal(f"a message must not nest more than {MAX_NESTING} deep")
    endpoint, id_ = data.pop("endpoint", None), data.pop("id", None)
    if not isinstance(id_, str | int | None):
        return refusal("a message's id must be text or a whole number")
    request = (
        Request(endpoint, data) if isinstance(endpoint, str) else refusal('a message needs an "endpoint", as text')
    )
    request.id = id_
    return request


def _refuse_constant(text: str) -> NoReturn:
    raise ValueError(f"{text} is not a number")


def _too_deep(data: dict[str, Any]) -> bool:
    level: list[Any] = [data]
    for _ in range(MAX_NESTING):
        children = (child for item in level for child in (item.values() if isinstance(item, dict) else item))
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return False
    return True
