"""Registers our schemas with USD, for other tools in the process. The toolkit itself works without."""

from pxr import Plug

from botrail_usd.files import bundled


def register_schemas() -> None:
    Plug.Registry().RegisterPlugins(str(bundled("schemas")))
