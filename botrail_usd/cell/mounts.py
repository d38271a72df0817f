"""What a prim rides."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OnDevice:
    device: str


@dataclass(frozen=True)
class OnLink:
    robot: str
    link: int


Mount = OnDevice | OnLink
