"""Writes the conveyors and sensors that PhysX's schemas implied as our own, so that an export keeps their names."""

from pxr import Sdf

from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.sensors import Sensor
from botrail_usd.geometry.shapes import Box, Collider
from botrail_usd.geometry.transforms import Pose, compose, relative
from botrail_usd.usd.core.specs import apply_schemas, make_guide, remove_schema, set_ours
from botrail_usd.usd.simulation.colliders import write_shape
from botrail_usd.usd.simulation.specs import free_name

# Our schema takes a belt's direction from its velocity, which therefore cannot be zero.
_LEAST_SPEED = 1e-12


def write_belt(parent: Sdf.PrimSpec, belt: Conveyor, body: str) -> None:
    """`body` is the path of the body whose surface moves."""
    spec = write_shape(parent, free_name(parent, belt.name, ascii_only=False), Collider(Box(belt.zone.size), belt.pose))
    for name in spec.GetInfo("apiSchemas").GetAddedOrExplicitItems():
        remove_schema(spec, name)
    make_guide(spec)
    apply_schemas(spec, "BotrailConveyorAPI")
    set_ours(spec, "conveyor", running=belt.running, body=[body])
    if arc := belt.arc:
        curve = {"curveRadius": arc.radius, "curveWidth": arc.width, "curveAngle": arc.angle, "curveSpeed": belt.speed}
        set_ours(spec, "conveyor", **curve)
    else:
        set_ours(spec, "conveyor", velocity=belt.direction * max(belt.speed, _LEAST_SPEED))


def write_trigger(parent: Sdf.PrimSpec, parent_pose: Pose, sensor: Sensor) -> Sdf.PrimSpec:
    pose = relative(parent_pose, compose(sensor.pose, sensor.volume.pose))
    spec = write_shape(parent, free_name(parent, sensor.name, ascii_only=False), Collider(sensor.volume.shape, pose))
    make_guide(spec)
    apply_schemas(spec, "PhysxTriggerAPI", "BotrailZoneSensorAPI")
    return spec
