"""The nodes of a cell's tree: obstacles, and the folders and parts above them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from botrail_usd.cell.dynamics import PLAIN_BODY, BodyDynamics, Surface
from botrail_usd.cell.indices import NodeIndex
from botrail_usd.cell.masses import UNSTATED, StatedMass
from botrail_usd.cell.movers import MoverLaw
from botrail_usd.geometry.shapes import Collider
from botrail_usd.geometry.transforms import Pose
from botrail_usd.records import record

CARRIER_CATEGORIES = frozenset({"tote", "bin", "tray", "pallet"})
LOOSE_CATEGORIES = CARRIER_CATEGORIES | {"workpiece", "carton", "case"}
EQUIPMENT_CATEGORIES = frozenset({"structure", "conveyor", "rack", "machine", "vehicle", "sensor"})

NO_PARENT = NodeIndex(-1)


@dataclass(frozen=True)
class Part:
    """What a thing is, as it would be ordered. `specs` has the figures of its data sheet, such as `payload_kg`."""

    category: str = ""
    manufacturer: str = ""
    model: str = ""
    description: str = ""
    quantity: int = 1
    catalog_id: str = ""
    catalog_revision: str = ""
    specs: Mapping[str, float | str | bool] = field(default_factory=dict)

    @property
    def is_loose(self) -> bool:
        return self.category.partition(".")[0] in LOOSE_CATEGORIES

    @property
    def is_carrier(self) -> bool:
        return self.category.partition(".")[0] in CARRIER_CATEGORIES

    @property
    def is_equipment(self) -> bool:
        return self.category.partition(".")[0] in EQUIPMENT_CATEGORIES


@record
class Node:
    """One prim of the cell's tree. A node with a `collider` is an obstacle.

    Attributes:
        pose: (7,): where it is in the world at the start.
        placed: Whether the prim has a transform of its own.
        collider: Its shape, in the frame `pose`.
        collision_api: None if it has no `CollisionAPI`, and otherwise whether that is enabled.
        enabled: False if its collisions are switched off.
        is_cell: Whether it is the root of a cell, nested or not.
        is_component: Whether USD's `kind` calls it a component.
        rigid_body: What its `RigidBodyAPI` declares, if it has one.
        fixed: Whether it is declared bolted down.
        walkable: Whether vehicles may drive on it.
        stated: What its `MassAPI` says.
        dynamics: Its damping, and the like.
        mover: Its law, if the stage makes it a mover.
        surface: How its surface moves, if it is a rigid body with a surface velocity.
        is_trigger: Whether its shape is a trigger volume. That is never `enabled`.
    """

    name: str
    path: str
    parent: NodeIndex
    pose: Pose
    placed: bool = True
    collider: Collider | None = None
    collision_api: bool | None = None
    enabled: bool = True
    is_cell: bool = False
    is_component: bool = False
    part: Part | None = None
    rigid_body: Literal["dynamic", "kinematic"] | None = None
    fixed: bool = False
    walkable: bool = False
    stated: StatedMass = UNSTATED
    dynamics: BodyDynamics = PLAIN_BODY
    mover: MoverLaw | None = None
    surface: Surface | None = None
    is_trigger: bool = False

    @property
    def has_disabled_collider(self) -> bool:
        """Whether `physics:collisionEnabled` alone keeps it from colliding."""
        return self.enabled and self.collision_api is False

    @property
    def stands_alone(self) -> bool:
        """Whether it roots a unit even inside another."""
        return bool(self.rigid_body or self.mover or (self.part and self.part.is_loose and not self.is_cell))

    @property
    def is_folder(self) -> bool:
        """Whether it only groups. A folder has no identity that would make its contents one thing."""
        identity = (self.part is not None or self.is_component) and not self.is_cell
        return not (identity or self.collider or self.rigid_body or self.mover or self.stated.mass)
