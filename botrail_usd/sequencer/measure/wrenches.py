"""What each joint passes on to its link, by inverse dynamics from the motion that the engine solved.

Over a tick, what a joint carries gains momentum from the joint, gravity, contacts and pushes. All but the first are
known on every engine, so the joint's share is the rest.
"""

from typing import NamedTuple

import numpy as np

from botrail_usd.cell.indices import UnitIndex
from botrail_usd.geometry.shapes import Inertial
from botrail_usd.geometry.transforms import Floats, Ints, invert, rotate
from botrail_usd.sequencer.physics.bridge import EngineBridge
from botrail_usd.sequencer.plant import Plant

_BARE = Inertial(0.0, np.zeros(3), np.zeros((3, 3)))
_LEVI_CIVITA = np.cross(np.eye(3)[:, None], np.eye(3)[None, :])


class _Motion(NamedTuple):
    """Where the bodies of a balance are and how they move, in world axes. Each array is (bodies, 3).

    Attributes:
        centres: The centres of mass.
        pivots: The origin of each link's inbound joint.
        linear: The momenta, in kg·m/s.
        angular: The angular momenta about the centres, in kg·m²/s.
    """

    centres: Floats
    pivots: Floats
    linear: Floats
    angular: Floats


class Wrenches(NamedTuple):
    """What each link gets from its parent, as the mean over a tick. Each array is (links, 3), in world axes.

    Attributes:
        forces: In N.
        about_centres: The torques about the centres of mass, in N·m.
        about_pivots: The torques about the joints' origins, in N·m.
    """

    forces: Floats
    about_centres: Floats
    about_pivots: Floats


class Balance:
    """The momentum balance of one articulation and the parts that it holds. Call `begin` and `end` around a tick."""

    def __init__(self, plant: Plant, physics: EngineBridge, index: int) -> None:
        articulation = physics.engine_world.articulations[index]
        self.articulation = articulation
        self._index = index
        joints = articulation.model.joints
        self.links: Ints = articulation.first_body + np.arange(len(joints) + 1)
        self._carries = plant.robots[articulation.name].kinematics.carries.astype(np.float64)
        self._subtrees = np.vstack((np.ones(len(self.links)), self._carries.T))
        joint_frames = [invert(joint.joint_from_child) for joint in joints]
        self._pivots = np.array([np.zeros(3), *(frame[:3] for frame in joint_frames)])
        axes = [
            rotate(frame, joint.axis) / np.linalg.norm(joint.axis) if joint.kind != "fixed" else np.zeros(3)
            for frame, joint in zip(joint_frames, joints, strict=True)
        ]
        self._axes = np.array(axes).reshape(-1, 3)
        self._turns = np.array([joint.kind == "revolute" for joint in joints], dtype=np.float64)[:, None]
        self._bodies: Ints = self.links[:0]
        model = articulation.model
        self._in_loops = sorted({joint + 1 for loop in model.loops for joint in model.loop_joints(loop)})

    def begin(self, plant: Plant, physics: EngineBridge) -> None:
        world = plant.world
        holds = world.state.held.values()
        self._holds = [hold for hold in holds if hold.robot == self.articulation.name and world.simulated[hold.unit]]
        bodies = np.array([*self.links, *(hold.unit for hold in self._holds)], dtype=np.int64)
        if not np.array_equal(bodies, self._bodies):
            inertials = [physics.engine_world.bodies[body].inertial or _BARE for body in bodies]
            self._bodies = bodies
            self._masses = np.array([[each.mass] for each in inertials])
            weightless = [[physics.engine_world.bodies[body].weightless] for body in bodies]
            self._weighing_masses = np.where(weightless, 0.0, self._masses)
            self._centres = np.array([each.centre for each in inertials])
            self._inertias = np.array([each.inertia for each in inertials])
        self._before = self._motion(plant, physics)

    def end(self, plant: Plant, physics: EngineBridge) -> Wrenches:
        before = self._before
        after = self._motion(plant, physics)
        dt = plant.world.clock.dt
        count = len(self.links)
        centres = (before.centres + after.centres) / 2
        pivots = (before.pivots + after.pivots) / 2
        forces = (after.linear - before.linear) / dt - self._weighing_masses * physics.engine_world.gravity
        torques = (after.angular - before.angular) / dt + _cross(centres, forces)
        bodies, outside = _outside_wrenches(physics)
        acts_on = (self._bodies[:, None] == bodies).astype(np.float64)
        needed = np.hstack((forces, torques)) - acts_on @ outside
        # What a held part still needs comes from its weld, or from the twist of the finger pads, which no row has.
        for row, hold in enumerate(self._holds, count):
            if not hold.by_friction or self._touches(physics, hold.unit):
                needed[hold.link] += needed[row]
        passed = self._subtrees @ needed[:count]
        if self.articulation.base == "floating":
            passed[0] = 0.0
        # The joints of a closed loop share its load in a way that the motion does not tell.
        passed[self._in_loops] = np.nan
        force = passed[:, :3]
        torque = passed[:, 3:]
        return Wrenches(force, torque - _cross(centres[:count], force), torque - _cross(pivots, force))

    def _touches(self, physics: EngineBridge, unit: UnitIndex) -> bool:
        pairs = physics.last_contacts.bodies
        return bool(np.isin(pairs[pairs[:, 0] == unit, 1], self.links).any())

    def _motion(self, plant: Plant, physics: EngineBridge) -> _Motion:
        engine = physics.engine
        count = len(self.links)
        poses = plant.world.frames.poses[self._bodies]
        rotations = _rotations(poses[:, 3:])
        centres = poses[:, :3] + _times(rotations, self._centres)
        pivots = poses[:count, :3] + _times(rotations[:count], self._pivots)
        rates = self.articulation.model.full_coupling[0] @ engine.joint_state(self._index)[1]
        axes = _times(rotations[1:count], self._axes) * rates[:, None]
        spins = axes * self._turns
        # Twists, as the velocity at the world's origin and the spin, simply add up along the chain.
        twists = self._carries @ np.hstack((axes - spins + _cross(pivots[1:], spins), spins))
        if self.articulation.base != "fixed":
            floats = self.articulation.base == "floating"
            base = engine.velocities[self.links[:1]] if floats else plant.frames_velocities(self.links[:1])
            twists += base
            twists[:, :3] += _cross((centres if floats else pivots)[:1], base[:, 3:])
        twists[:, :3] += _cross(twists[:, 3:], centres[:count])
        velocities = np.vstack((twists, engine.velocities[self._bodies[count:]]))
        own_spins = _times(rotations.transpose(0, 2, 1), velocities[:, 3:])
        angular = _times(rotations, _times(self._inertias, own_spins))
        return _Motion(centres, pivots, self._masses * velocities[:, :3], angular)


class JointWrenches:
    """The balances of all articulations, which are laid out again whenever the plant has been rebuilt."""

    def __init__(self) -> None:
        self._world: object = None
        self._balances: list[Balance] = []

    def begin(self, plant: Plant, physics: EngineBridge) -> None:
        if physics.engine_world.bodies is not self._world:
            self._world = physics.engine_world.bodies
            self._balances = [
                Balance(plant, physics, index) for index in range(len(physics.engine_world.articulations))
            ]
        for balance in self._balances:
            balance.begin(plant, physics)

    def end(self, plant: Plant, physics: EngineBridge) -> list[tuple[Balance, Wrenches]]:
        return [(balance, balance.end(plant, physics)) for balance in self._balances]


def _outside_wrenches(physics: EngineBridge) -> tuple[Ints, Floats]:
    """The body, and the wrench about the world's origin, of both ends of each contact and of each push."""
    pairs, forces, points = physics.last_contacts
    applied = physics.state.forces.applied
    contacts = np.hstack((forces, _cross(points, forces)))
    pushed = np.array([push.body for push in applied], dtype=np.int64)
    pushes = [np.append(force, np.cross(point, force) + torque) for _, force, point, torque in applied]
    return np.concatenate((pairs[:, 0], pairs[:, 1], pushed)), np.vstack((contacts, -contacts, *pushes))


def _cross(a: Floats, b: Floats) -> Floats:
    """Several times faster than `np.cross` on a few rows."""
    return np.asarray(np.einsum("ijk,ni,nj->nk", _LEVI_CIVITA, a, b))


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(np.einsum("nij,nj->ni", matrices, vectors))


def _rotations(quaternions: Floats) -> Floats:
    skew = np.einsum("ijk,ni->nkj", _LEVI_CIVITA, quaternions[:, :3])
    return np.asarray(np.eye(3) + 2.0 * (quaternions[:, 3, None, None] * skew + skew @ skew))
