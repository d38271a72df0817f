"""Robot work cells as OpenUSD stages."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from botrail_usd.errors import (
    BotrailError,
    BotrailWarning,
    DeviceCollision,
    IncidentError,
    PlanningError,
    RobotCollision,
    SequenceTimeout,
)

if TYPE_CHECKING:
    from botrail_usd import capture, gym, parts, patterns, tools
    from botrail_usd.api.live import LiveRollout
    from botrail_usd.api.plugins.plugin import Plugin
    from botrail_usd.api.robot import Robot
    from botrail_usd.api.scene.scene import Scene
    from botrail_usd.api.timeline import Timeline
    from botrail_usd.cell import seq
    from botrail_usd.cell.task import Task
    from botrail_usd.folding.options import Physics
    from botrail_usd.server.served import serve
    from botrail_usd.studies.sweep import sweep
    from botrail_usd.viewer.studio import studio

__all__ = [
    "BotrailError",
    "BotrailWarning",
    "DeviceCollision",
    "IncidentError",
    "LiveRollout",
    "Physics",
    "PlanningError",
    "Plugin",
    "Robot",
    "RobotCollision",
    "Scene",
    "SequenceTimeout",
    "Task",
    "Timeline",
    "capture",
    "gym",
    "parts",
    "patterns",
    "seq",
    "serve",
    "studio",
    "sweep",
    "tools",
]

# Imported on first use, so that the command line answers before numba has loaded.
_HOMES = {
    "LiveRollout": "api.live",
    "Physics": "folding.options",
    "Plugin": "api.plugins.plugin",
    "Robot": "api.robot",
    "Scene": "api.scene.scene",
    "Task": "cell.task",
    "Timeline": "api.timeline",
    "serve": "server.served",
    "studio": "viewer.studio",
    "sweep": "studies.sweep",
}

# This registers the schemas. The command leaves it until it needs USD: `--help` has to answer at once, and `doctor`
# has to live to report a `pxr` that crashes.
if not (sys.argv and Path(sys.argv[0]).stem == "botrail-usd"):
    import_module("botrail_usd.usd")


def __getattr__(name: str) -> Any:
    if name == "seq":
        return import_module("botrail_usd.cell.seq")
    if name in ("capture", "gym", "parts", "patterns", "tools"):
        return import_module(f"botrail_usd.{name}")
    if name in _HOMES:
        return getattr(import_module(f"botrail_usd.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'botrail_usd' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
