"""Video of a bake, as a camera in the cell sees it. The one function is `record_camera`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from botrail_usd.capture.video import record_camera

__all__ = ["record_camera"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module("botrail_usd.capture.video"), name)
    raise AttributeError(f"module 'botrail_usd.capture' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
