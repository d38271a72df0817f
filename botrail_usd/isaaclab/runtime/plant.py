"""The cell without its programs: what they command and read."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from botrail_usd.isaaclab.runtime.axes import ClonedAxis, ClonedLift
from botrail_usd.isaaclab.runtime.belts import ClonedBelt
from botrail_usd.isaaclab.runtime.bodies import SceneBodies
from botrail_usd.isaaclab.runtime.cups import ClonedCup
from botrail_usd.isaaclab.runtime.device import ClonedDevice, PlantParts
from botrail_usd.isaaclab.runtime.expressions import Draws, Expression
from botrail_usd.isaaclab.runtime.halts import Brakes
from botrail_usd.isaaclab.runtime.hands import ClonedHand
from botrail_usd.isaaclab.runtime.holds import Holds
from botrail_usd.isaaclab.runtime.moves import JointMove
from botrail_usd.isaaclab.runtime.robots import ClonedRobot
from botrail_usd.isaaclab.runtime.sensors import ClonedSensor
from botrail_usd.isaaclab.runtime.shared import SharedState
from botrail_usd.isaaclab.runtime.supply import ClonedSink, ClonedSource
from botrail_usd.isaaclab.runtime.vehicles import ClonedVehicle

# Carries out an action in some clones.
Fire = Callable[[Tensor], None]

_KINDS: dict[str, type[ClonedDevice]] = {
    "belt": ClonedBelt,
    "axis": ClonedAxis,
    "lift": ClonedLift,
    "vehicle": ClonedVehicle,
    "source": ClonedSource,
    "sink": ClonedSink,
    "cup": ClonedCup,
}


class ClonedPlant:
    """The robots, devices, sensors, signals and variables of all clones."""

    def __init__(self, scene: Any, table: dict[str, Any], samples: Mapping[str, Any]) -> None:
        shared = self.shared = SharedState(scene.num_envs, scene.device, table["dt"])
        self.brakes = Brakes(shared)
        self.bodies = SceneBodies(scene)
        self.holds = Holds(shared, self.bodies, table["parts"])
        self.around = PlantParts(shared, self.brakes, self.bodies, self.holds)
        self.devices = self.around.devices
        for device in table["devices"]:
            self.devices[device["name"]] = _KINDS[device["kind"]](self.around, device)
        self.robots = {
            robot["name"]: ClonedRobot(self.around, robot, shared.tensor(samples[robot["samples"]]))
            for robot in table["robots"]
        }
        self._sensors = [ClonedSensor(shared, self.bodies, sensor) for sensor in table["sensors"]]
        self._signals = {shared.add_lane(name): initial for name, initial in table["signals"].items()}
        self._initial_values = table["variables"]
        shared.variables = {name: shared.numbers(initial) for name, initial in table["variables"].items()}

    def restart(self, clones: Tensor) -> None:
        variables = self.shared.variables
        self.bodies.forget()
        self.brakes.restart(clones)
        self.holds.restart(clones)
        for each in (*self.devices.values(), *self.robots.values()):
            each.restart(clones)
        for sensor in self._sensors:
            sensor.lane.restart(clones, sensor.sense())
        for lane, initial in self._signals.items():
            lane.restart(clones, initial)
        for name, initial in self._initial_values.items():
            variables[name] = torch.where(clones, initial, variables[name])

    def before_step(self) -> None:
        for each in (*self.devices.values(), *self.robots.values()):
            each.before_step()
        self.bodies.mechanisms.before_step()

    def after_step(self) -> None:
        self.bodies.mechanisms.after_step()
        self.bodies.forget()
        for device in self.devices.values():
            device.after_step()
        for sensor in self._sensors:
            sensor.lane.set(self.shared.everyone, sensor.sense())
        for lane in self.shared.lanes.values():
            lane.catch_up()

    def action(self, term: dict[str, Any], program: str, draws: Draws, moves: list[JointMove]) -> Fire:
        """What carries out one action of a program. If it starts a move, that is added to `moves`."""
        shared = self.shared
        word = term["word"]
        amount = Expression(shared, term.get("amount", 0.0), draws).value
        match word:
            case "set_signal":
                return lambda clones: shared.lanes[term["name"]].set(clones, amount(clones) != 0)
            case "assign":
                return lambda clones: self._assign(clones, term["name"], amount(clones))
            case "halt" | "resume":
                return lambda clones: getattr(self.brakes.of(*term["target"]), word)(clones, program)
            case "set_override":
                return lambda clones: self.brakes.of(*term["target"]).set_override(clones, amount(clones))
            case "detach" if "parts" in term:
                return lambda clones: self.holds.detach(clones, term["parts"])
        if "device" not in term:
            return self._robot_action(term, draws, moves, amount)
        command = getattr(self.devices[term["device"]], word)
        if "amount" in term:
            return lambda clones: command(clones, amount(clones))
        return lambda clones: command(clones, *term.get("names", ()))

    def _robot_action(
        self, term: dict[str, Any], draws: Draws, moves: list[JointMove], amount: Callable[[Tensor], Tensor]
    ) -> Fire:
        robot = self.robots[term["robot"]]
        match term["word"]:
            case "motion":
                moves.append(motion := robot.new_motion(term["name"]))
                return lambda clones: robot.start_motion(clones, motion, amount(clones))
            case "ramp":
                moves.append(ramp := robot.new_ramp())
                targets = {joint: Expression(self.shared, formula, draws) for joint, formula in term["targets"]}
                return lambda clones: robot.start_ramp(
                    clones, ramp, {joint: target.value(clones) for joint, target in targets.items()}, amount(clones)
                )
            case "attach":
                hand = ClonedHand(self.around, term["hand"])
                return (
                    (lambda clones: hand.attach(clones, term["parts"]))
                    if term["parts"]
                    else hand.attach_between_fingers
                )
            case "detach":
                return lambda clones: self.holds.detach_from(clones, robot.number)
            case "track":
                return lambda clones: robot.track(clones, term["link"], term["part"])
            case "untrack":
                return robot.untrack
            case "abandon":
                return robot.abandon
        raise NotImplementedError(f"the closed loop has no action {term['word']!r}")

    def _assign(self, clones: Tensor, name: str, value: Tensor) -> None:
        variables = self.shared.variables
        variables[name] = torch.where(clones, value, variables[name])
