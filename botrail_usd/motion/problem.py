"""What a motion is planned from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from botrail_usd.cell.programs import NO_SETTINGS, MoveSettings, SegmentKind
from botrail_usd.geometry.collision import CollisionWorld
from botrail_usd.geometry.transforms import Bools, Floats, Pose


@dataclass(frozen=True)
class Carried:
    """An object of the world that rides on a link, and the other links that may touch it."""

    object: int
    link: int
    link_from_object: Pose
    touch_links: frozenset[int]


@dataclass(frozen=True)
class Surroundings:
    """The robot's link `i` is the object `first_link + i`. `mask` is what to avoid: never its links or its load.

    `allowed` has, for each object that may touch others, the mask of those.
    """

    world: CollisionWorld
    first_link: int
    mask: Bools
    carried: tuple[Carried, ...]
    base_pose: Pose
    names: Sequence[str]
    allowed: Mapping[int, Bools] = field(default_factory=dict)


@dataclass(frozen=True)
class Segment:
    """A move to `joints`, or else to the tool link's world pose `target`. Error messages start with `label`.

    The joints in the mask `kept` stay where the segment finds them, whatever `joints` says. An arc passes the
    world point `via`. A pose is reached in the posture nearest to `configuration`, if that is given.
    """

    kind: SegmentKind
    joints: Floats | None
    target: Pose | None
    label: str
    kept: Bools | None = None
    settings: MoveSettings = NO_SETTINGS
    via: Floats | None = None
    configuration: Floats | None = None
