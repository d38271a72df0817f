"""What a robot carries on its flange: its tool, and the parts that it holds."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from botrail_usd.cell import terms
from botrail_usd.cell.indices import UnitIndex
from botrail_usd.cell.mounts import OnLink
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.equipment.articles import NamedParts
from botrail_usd.equipment.demand import Demand, listed
from botrail_usd.equipment.robot_work import WorkPoint
from botrail_usd.equipment.stacks import Stacks
from botrail_usd.equipment.wrist import wrist_axes
from botrail_usd.folding.masses import link_inertial, states_mass, unit_inertial
from botrail_usd.folding.riding import Riding
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.mass import combine, with_mass
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import IDENTITY, Pose, compose, make_pose, relative, turning_z_to
from botrail_usd.motion.kinematics import Kinematics

# A lighter link with no stated mass is only a marker, in kg.
_MARKER = 0.01


class Payloads:
    """Every inertial is in the tool link's frame."""

    def __init__(self, fold: Fold, parts: NamedParts, robot: PlacedRobot, stacks: Stacks) -> None:
        self._fold, self._parts, self._model = fold, parts, robot.model
        model = robot.model
        poses = Kinematics(model).link_poses(robot.positions)
        self._poses = [relative(poses[model.tool_link], pose) for pose in poses]
        flange = model.rigid_root(model.tool_link if model.flange_link is None else model.flange_link)
        self._axes = wrist_axes(model, flange, self._poses)
        self._guessed: list[str] = []
        self._tool = self._tool_inertial(model.subtree(flange)[1:] if flange else [])
        self._tool_pose = compose(robot.base_pose, poses[model.tool_link])
        self._riders = self._rider_inertials(robot, flange)
        self._stacks = stacks
        self._contents = cache(lambda unit: frozenset(self._stacks.on([unit]) if fold.is_carrier(unit) else ()))
        self._part = cache(self._hanging)
        # A part hangs away from the flange, along the tool link's Z.
        self._outwards = np.array([0.0, 0.0, 1.0 if self._poses[flange][2] <= 1e-9 else -1.0])

    def demands(self, moments: Sequence[WorkPoint]) -> Iterator[Demand]:
        holds = any(moment.held or any(moment.loose) for moment in moments)
        if not (holds or self._riders or self._model.flange_link is not None):
            return
        yield self._payload(moments)
        hangs = (
            "; a part hangs from the tool point by the middle of its top"
            if len({(each.held, each.loose) for each in moments}) > 1
            else ""
        )
        for place, axis in self._axes.items():
            for key, figure in (("moment_nm", axis.moment), ("inertia_kgm2", axis.inertia)):
                required, _, units = self._worst(moments, figure)
                # Rounding leaves a trace of a load that is centred on the axis.
                yield Demand(f"{place}_{key}", round(required, 6), f"{self._named(units)}, about {axis.joint}{hangs}")

    def _payload(self, moments: Sequence[WorkPoint]) -> Demand:
        required, moment, units = self._worst(moments, lambda load: load.mass)
        notes = [f"{self._named(units)} at {moment.where}"]
        if not self._tool.mass:
            notes[0] += ", without the gripper, as the robot's model gives none a mass"
        if any(moment.loose):
            by_fingers = any(isinstance(term, terms.Attach) and not term.obj for term in self._fold.cell.every_term())
            fingers = ", and fingers the heaviest loose one" if by_fingers else ""
            notes.append(f"a cup counts the heaviest part that it watches{fingers}")
        taken = {unit for each in moments for can in (each.held, *each.loose) for unit in can}
        if passed := sorted({unit for each in moments for unit in each.passed} - taken):
            notes.append(f"no grip is at {listed(self._fold, passed)}")
        if full := sorted(
            unit for unit in taken if not self._contents(unit) <= {*units} and self._is_guess(unit, moments)
        ):
            notes.append(f"if it lifts {listed(self._fold, full)}, add what is in that")
        tree = self._fold.cell.tree
        unstated = [unit for unit in units if not states_mass(tree, self._fold.units[unit])]
        if guessed := ", ".join(filter(None, (*self._guessed, listed(self._fold, unstated)))):
            notes.append(f"no mass is stated for {guessed}, so it is that of the shape at the default density")
        return Demand("payload_kg", required, "; ".join(notes))

    def _worst(
        self, moments: Sequence[WorkPoint], figure: Callable[[Inertial], float]
    ) -> tuple[float, WorkPoint, list[UnitIndex]]:
        always = (self._tool, *self._riders.values())
        alone = cache(lambda unit: figure(self._part(unit, unit)))
        hardest = cache(lambda units: max(sorted(units), key=alone))

        @cache
        def of(held: frozenset[UnitIndex], loose: tuple[frozenset[UnitIndex], ...]) -> tuple[float, list[UnitIndex]]:
            gripped = {unit: unit for unit in (*held, *(hardest(can) for can in loose if can))}
            # A carrier that is all that can be taken is lifted with what is in it.
            for carrier in held.union(*(can for can in loose if len(can) == 1)):
                gripped |= dict.fromkeys(self._contents(carrier), carrier)
            parts = (self._part(*pair) for pair in sorted(gripped.items()))
            return figure(combine((IDENTITY, each) for each in (*always, *parts))), sorted(gripped)

        moment = max(moments, key=lambda each: of(each.held, each.loose)[0])
        required, units = of(moment.held, moment.loose)
        return required, moment, units

    def _is_guess(self, unit: UnitIndex, moments: Sequence[WorkPoint]) -> bool:
        return any(unit in can and len(can) > 1 for moment in moments for can in moment.loose)

    def _named(self, units: list[UnitIndex]) -> str:
        tool = f"the tool of {self._tool.mass:.4g} kg" if self._tool.mass else ""
        return ", ".join(filter(None, (tool, listed(self._fold, units), *self._riders))) or "nothing"

    def _hanging(self, index: UnitIndex, gripped: UnitIndex) -> Inertial:
        """The tool takes `gripped`, which is the unit or its carrier, from above as it stands at the start."""
        unit, taken = self._fold.units[index], self._fold.units[gripped]
        inertial = unit_inertial(self._fold.cell.tree, unit)
        if isinstance(taken.mount, OnLink):
            return combine([(relative(self._tool_pose, unit.pose), inertial)])
        low, high = bounds(self._fold.colliders(taken), taken.pose)
        top = np.array([*(low[:2] + high[:2]) / 2, high[2]])
        pose = compose(turning_z_to(-self._outwards), relative(make_pose(top), unit.pose))
        return combine([(pose, inertial)])

    def _tool_inertial(self, links: list[int]) -> Inertial:
        """A Part that states its `mass_kg` sets the total of the links in it."""
        model = self._model
        found = {link: inertial for link in links if (inertial := link_inertial(model.links[link], 0.0)[0])}
        weighed: set[int] = set()
        for path, (_, part) in sorted(self._parts.items(), reverse=True):
            inside = [link for link, each in enumerate(model.links) if f"{each.path}/".startswith(f"{path}/")]
            total = sum(found[link].mass for link in inside if link in found)
            if total and set(inside) <= set(links) and "mass_kg" in part.specs:
                share = float(part.specs["mass_kg"]) / total
                found |= {link: with_mass(found[link], found[link].mass * share) for link in inside if link in found}
                weighed.update(inside)
        for link, inertial in found.items():
            each = model.links[link]
            is_stated = each.weight.states_weight if each.weight else each.stated.mass or each.stated.density
            if not is_stated and link not in weighed and inertial.mass >= _MARKER:
                self._guessed.append(each.name)
        return combine((self._poses[link], inertial) for link, inertial in found.items())

    def _rider_inertials(self, robot: PlacedRobot, flange: int) -> dict[str, Inertial]:
        """The stated masses of the cameras, sensors and cups on it. Those on the arm count at the flange."""
        cell, riding, base = self._fold.cell, Riding(self._fold), self._fold.first_link[robot.name]
        moving = [base + link for link in range(len(robot.model.links)) if robot.model.rigid_root(link)]
        hand = [base + link for link in robot.model.subtree(flange)]

        def point_mass(path: str, pose: Pose) -> Inertial:
            at = relative(self._tool_pose, pose) if riding.frame_at(path) in hand else self._poses[flange]
            return Inertial(float(self._parts[path][1].specs["mass_kg"]), at[:3], np.zeros((3, 3)))

        return {
            thing.name: point_mass(thing.path, thing.pose)
            for things in (cell.cameras, cell.sensors, cell.devices)
            for thing in things.values()
            if thing.path in self._parts
            and "mass_kg" in self._parts[thing.path][1].specs
            and riding.frame_at(thing.path) in moving
        }
