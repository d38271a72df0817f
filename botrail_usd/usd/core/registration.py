"""Registers our schemas with USD, for other tools in the process. The toolkit itself works without."""

from pxr import Plug, Usd

from botrail_usd.files import bundled

_FIRST_WITH_PYTHON_VALIDATORS = (0, 26, 8)


def register_schemas() -> None:
    """Also declares our validator, which USD loads only when somebody validates."""
    Plug.Registry().RegisterPlugins(str(bundled("schemas")))
    if Usd.GetVersion() >= _FIRST_WITH_PYTHON_VALIDATORS:
        Plug.Registry().RegisterPlugins(str(bundled("schemas") / "validators"))
