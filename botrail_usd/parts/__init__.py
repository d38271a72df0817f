"""Equipment from a few dimensions. Each function writes ordinary prims into a scene, and returns their group's name.

A piece of equipment stands on its `position`, and is turned about the upright by `yaw`. Its devices, sensors and frames
are named below it, such as `infeed/belt`, and `scene.set_obstacle_pose` moves them all.
"""

from botrail_usd.parts.conveyors import case_feeder, conveyor
from botrail_usd.parts.furniture import pedestal, rack, table
from botrail_usd.parts.guards import fence, light_curtain
from botrail_usd.parts.loads import case, pallet, tray
from botrail_usd.parts.machines import machine

__all__ = [
    "case",
    "case_feeder",
    "conveyor",
    "fence",
    "light_curtain",
    "machine",
    "pallet",
    "pedestal",
    "rack",
    "table",
    "tray",
]
