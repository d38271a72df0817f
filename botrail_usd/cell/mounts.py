"""What a prim rides."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OnDevice:
    """A mount on the carrier of this name."""

    device: str


@dataclass(frozen=True)
class OnLink:
    """A mount on a robot's link. `link` is its place among that robot's links."""

    robot: str
    link: int


Mount = OnDevice | OnLink
