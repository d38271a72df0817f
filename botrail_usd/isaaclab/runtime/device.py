"""What every device offers to the programs and to the tick."""

from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from botrail_usd.isaaclab.runtime.bodies import SceneBodies
from botrail_usd.isaaclab.runtime.halts import Brakes
from botrail_usd.isaaclab.runtime.holds import Holds
from botrail_usd.isaaclab.runtime.shared import SharedState


@dataclass
class PlantParts:
    """What a device or a robot may work with. `devices` is filled as they are made."""

    shared: SharedState
    brakes: Brakes
    bodies: SceneBodies
    holds: Holds
    devices: dict[str, Any] = field(default_factory=dict)


class ClonedDevice:
    """A device. Each word that it takes is a method, which is given the clones and then the word's argument."""

    def __init__(self, around: PlantParts, table: dict[str, Any]) -> None:
        self.name = table["name"]
        self.table = table
        self.around = around
        self.shared = around.shared
        self.lane = around.shared.add_lane(self.name)
        self.brake = around.brakes.of("device", self.name)
        self.brake.on_change = self.change_rate

    @property
    def done(self) -> Tensor:
        return ~self.lane.value

    def restart(self, clones: Tensor) -> None:
        self.lane.restart(clones, False)

    def change_rate(self, clones: Tensor) -> None:
        """Goes on at the rate that its brake has now."""

    def before_step(self) -> None:
        """Moves the device."""

    def after_step(self) -> None:
        """Reacts to where everything has got to."""
