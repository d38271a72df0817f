"""Sensors and signals as the stage states them."""

from dataclasses import dataclass

from botrail_usd.geometry.shapes import Collider
from botrail_usd.geometry.transforms import Pose


@dataclass(frozen=True)
class Watch:
    """`nodes` is None for every obstacle."""

    nodes: tuple[int, ...] | None
    robots: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Sensor:
    """On while something watched touches `volume`, which is in the frame `pose`."""

    name: str
    path: str
    pose: Pose
    volume: Collider
    watch: Watch


@dataclass(frozen=True, eq=False)
class VisionSensor(Sensor):
    """Its frame is the camera's, and its volume the view frustum."""

    camera: str
    occlusion: bool
    depths: tuple[float, float]


@dataclass(frozen=True)
class InternalSignal:
    name: str
    path: str
    initial: bool
