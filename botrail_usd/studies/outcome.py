"""What comes of one point."""

from typing import Any, NamedTuple


class Outcome(NamedTuple):
    """`lasting` is false where another try may end otherwise, as after a crash; such a row is not stored."""

    metrics: dict[str, Any]
    error: str | None = None
    lasting: bool = True
    incidents: int = 0


def described(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")


def failure(error: BaseException, *, lasting: bool = False) -> Outcome:
    return Outcome({}, described(error), lasting)
