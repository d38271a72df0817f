"""Which USD this process has, and whether it knows our schemas."""

from pathlib import Path

from pxr import Usd


def usd_report() -> dict[str, str | bool]:
    return {
        "version": ".".join(map(str, Usd.GetVersion())),
        "path": str(Path(Usd.__file__).parents[1]),
        "registered": bool(Usd.SchemaRegistry().FindAppliedAPIPrimDefinition("BotrailConveyorAPI")),
    }
