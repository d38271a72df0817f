"""An articulation as a Bullet multibody with servoed joints."""

from collections.abc import Sequence

import numpy as np

from botrail_usd.cell.robot import Mimic
from botrail_usd.engines.bullet.client import BASE, IMMOVABLE, MOBILE, UNTOUCHABLE, Client
from botrail_usd.engines.bullet.light_links import ERROR_SHARE, Give, with_lent_inertia
from botrail_usd.engines.bullet.loops import ClosedLoops, with_shared_masses
from botrail_usd.engines.bullet.materials import surface
from botrail_usd.engines.bullet.robot_urdf import link_inertial, link_name, robot_elements, rotor_name
from botrail_usd.engines.bullet.servo import Servo
from botrail_usd.engines.bullet.urdf import UrdfLoader
from botrail_usd.folding.loop_inertia import loop_inertias
from botrail_usd.folding.world import Articulation, Body
from botrail_usd.geometry.mass import principal_axes
from botrail_usd.geometry.transforms import Floats, Pose, compose, invert, rotate, transform_points
from botrail_usd.motion.kinematics import Kinematics, forward

_GEAR_FORCE = 1e9


class Multibody:
    """`links[i]` is Bullet's index for link `i`, and `centres[i]` its frame for it, in the link's own."""

    def __init__(self, client: Client, loader: UrdfLoader, articulation: Articulation, bodies: Sequence[Body]) -> None:
        self._client, self.articulation = client, articulation
        model, floating = articulation.model, articulation.base == "floating"
        self.bodies = range(articulation.first_body, articulation.first_body + len(model.links))
        stated = [bodies[body] for body in self.bodies]
        links = with_lent_inertia(articulation, stated)
        self.give = Give(articulation, links)
        links = with_shared_masses(model, links)
        self.id = loader.load(robot_elements(loader, articulation, links), links[0].pose, useFixedBase=not floating)
        index = {client.getJointInfo(self.id, i)[1].decode(): i for i in range(client.getNumJoints(self.id))}
        self.links = [BASE, *(index[link_name(i)] for i in range(1, len(links)))]
        self.centres = [principal_axes(link_inertial(link))[1] for link in links]
        self.mobile = [floating or model.rigid_root(i) != 0 for i in range(len(links))]

        client.changeDynamics(self.id, BASE, linearDamping=0.0, angularDamping=0.0, maxJointVelocity=1e3)
        for i in index.values():
            client.setJointMotorControl2(self.id, i, client.VELOCITY_CONTROL, force=0.0)
            client.setCollisionFilterGroupMask(self.id, i, *UNTOUCHABLE)
        self._filters = {}
        for i, link, mobile in zip(self.links, links, self.mobile, strict=True):
            client.changeDynamics(self.id, i, frictionAnchor=1, **surface(link.colliders))
            self._filters[i] = (MOBILE if mobile else IMMOVABLE) if link.colliders else UNTOUCHABLE
        self.forget_contacts()
        self._couple_joints(index)
        self.servo = Servo(articulation, _drive_inertias(articulation, stated), self._motor_drives, self._motor_ratios)
        self._loops = ClosedLoops(client, self.id, model, links, index)
        self._tables = Kinematics(model).tree_tables
        # These are of all the coordinates.
        self.positions, self.velocities = articulation.coordinates, np.zeros(len(model.coordinates))
        # Since it was last commanded, pushed or edited.
        self.idle_ticks = 0
        # The joint efforts when the robot fell asleep; None while it is awake.
        self.efforts_asleep: Floats | None = None

    @property
    def asleep(self) -> bool:
        return self.efforts_asleep is not None

    def reset(self, articulation: Articulation, base: Pose) -> None:
        """Stands at rest with the coordinates, the command and the power of `articulation`."""
        self.positions = articulation.coordinates
        self.velocities = np.zeros(len(self.positions))
        self.idle_ticks = 0
        if articulation.base != "fixed":
            self.set_pose(base)
        self._place_joints(self.positions)
        if articulation.model.loops:
            poses = np.tile(base, (len(self.links), 1))
            forward(self._tables, self.positions, poses)
            self._loops.follow_poses(poses)
        self.servo.reset(articulation)
        self.forget_contacts()

    def forget_contacts(self) -> None:
        for i, collisions in self._filters.items():
            self._client.setCollisionFilterGroupMask(self.id, i, *collisions)

    def substeps(self, dt: float, iterations: int) -> int:
        """How many steps its linkages and its fingers need in this tick."""
        pressing = self.give.pressing_substeps(
            dt, iterations, lambda drive: self.servo.pressing_rate(drive, self.positions[drive])
        )
        return max(pressing, self.give.substeps(dt, iterations))

    def set_motors(self, step: float, remaining: float) -> None:
        self._loops.begin_substep(step)
        if self._motors:
            rates, caps = self.servo.motors(self.positions, self.velocities, step, remaining)
            client = self._client
            # A finger's motor that did not ask for the gear's own correction would undo it, and the finger would drift.
            for motor, leader, mimic in self._mirrored:
                wanted = mimic.multiplier * self.positions[leader] + mimic.offset
                rates[motor] += ERROR_SHARE / step * (wanted - client.getJointState(self.id, self._motors[motor])[0])
            client.setJointMotorControlArray(
                self.id, self._motors, client.VELOCITY_CONTROL, targetVelocities=rates, forces=caps
            )
            if self.servo.has_friction:
                client.setJointMotorControlArray(
                    self.id, self._actuated, client.TORQUE_CONTROL, forces=self.servo.brakes()
                )

    def read_joints(self) -> None:
        if self._coordinates:
            positions, velocities, _, _ = zip(*self._client.getJointStates(self.id, self._coordinates), strict=True)
            self.positions, self.velocities = np.array(positions), np.array(velocities)

    def place_links(self, poses: Floats) -> None:
        """Fills in its links' rows of all bodies' `poses`, from that of its base."""
        forward(self._tables, self.positions, poses[self.bodies.start : self.bodies.stop])

    def efforts(self) -> Floats:
        if self.efforts_asleep is not None:
            return self.efforts_asleep.copy()
        return np.array([state[3] for state in self._client.getJointStates(self.id, self._actuated) or ()])

    def set_pose(self, pose: Pose) -> None:
        """Places the base, and stops it."""
        values = compose(pose, self.centres[0]).tolist()
        self._client.resetBasePositionAndOrientation(self.id, values[:3], values[3:])

    def set_velocity(self, linear: Floats, angular: Floats) -> None:
        self._client.resetBaseVelocity(self.id, linear.tolist(), angular.tolist())

    def set_rates(self, rates: Floats) -> None:
        self.velocities = np.array(rates, dtype=float)
        if self._moving:
            values = [[state[0]] for state in self._client.getJointStates(self.id, self._moving)]
            joint_rates = (self.articulation.model.full_coupling[0] @ self.velocities)[self._moving_rows]
            all_rates = np.concatenate((joint_rates, self.velocities[list(self._rotors)]))
            self._client.resetJointStatesMultiDof(self.id, self._moving, values, all_rates[:, None].tolist())
        self._loops.follow_rates()

    def _place_joints(self, coordinates: Floats) -> None:
        """Also stops them, and turns the rotors back to zero."""
        if self._moving:
            matrix, offsets = self.articulation.model.full_coupling
            values = (matrix @ coordinates + offsets)[self._moving_rows, None].tolist() + [[0.0]] * len(self._rotors)
            self._client.resetJointStatesMultiDof(self.id, self._moving, values, [[0.0]] * len(values))

    def _couple_joints(self, index: dict[str, int]) -> None:
        """Sets the start pose, gears rotors and mimics to their joints, and chooses the joints that have motors."""
        model, drives = self.articulation.model, self.articulation.drives
        self._coordinates = [self.links[model.joints.index(joint) + 1] for joint in model.coordinates]
        self._actuated = self._coordinates[: model.dof]
        leaders = [joint.name for joint in model.coordinates]
        motors = [(i, drive, 1.0) for drive, i in enumerate(self._actuated)]
        self._mirrored: list[tuple[int, int, Mimic]] = []
        self._rotors = {drive: index[rotor_name(drive)] for drive in range(model.dof) if rotor_name(drive) in index}
        # The joints that move, by their places in the model; and Bullet's indices for those, and then for the rotors.
        self._moving_rows = [row for row, joint in enumerate(model.joints) if joint.kind != "fixed"]
        self._moving = [*(self.links[row + 1] for row in self._moving_rows), *self._rotors.values()]
        self._place_joints(self.articulation.coordinates)
        for drive, rotor in self._rotors.items():
            self._gear(rotor, self._actuated[drive], gearRatio=-1.0)
        for i, joint in zip(self.links[1:], model.joints, strict=True):
            if joint.mimic and joint.kind != "fixed":
                drive, ratio = leaders.index(joint.mimic.source), joint.mimic.multiplier
                self._gear(
                    i, self._coordinates[drive], gearRatio=-ratio, relativePositionTarget=joint.mimic.offset, erp=1.0
                )
                if drive < model.dof and drives[drive].grips:
                    self._mirrored.append((len(motors), drive, joint.mimic))
                    motors.append((i, drive, ratio))
        self._motors = [i for i, _, _ in motors]
        self._motor_drives = np.array([drive for _, drive, _ in motors], dtype=np.int64)
        self._motor_ratios = np.array([ratio for _, _, ratio in motors], dtype=np.float64)

    def _gear(self, follower: int, leader: int, **settings: float) -> None:
        client, origin = self._client, (0.0, 0.0, 0.0)
        gear = client.createConstraint(self.id, follower, self.id, leader, client.JOINT_GEAR, (1, 0, 0), origin, origin)
        client.changeConstraint(gear, maxForce=_GEAR_FORCE, **settings)


def _drive_inertias(articulation: Articulation, links: Sequence[Body]) -> Floats:
    """What each drive has to accelerate in the start pose, with the other joints locked."""
    model = articulation.model
    inertias = np.zeros(len(model.joints))
    for row, joint in enumerate(model.joints):
        frame = compose(links[joint.parent].pose, joint.parent_from_joint)
        axis = rotate(frame, joint.axis)
        for link in (links[i] for i in model.subtree(row + 1)):
            inertial = link_inertial(link)
            if joint.kind == "prismatic":
                inertias[row] += inertial.mass
            elif joint.kind == "revolute":
                arm = transform_points(link.pose, inertial.centre) - frame[:3]
                own_axis = rotate(invert(link.pose), axis)
                inertias[row] += (
                    inertial.mass * (arm @ arm - (arm @ axis) ** 2) + own_axis @ inertial.inertia @ own_axis
                )
    drive_inertias: Floats = inertias @ model.coupling[0] ** 2 + np.array(
        [drive.armature for drive in articulation.drives]
    )
    for drive, inertia in loop_inertias(articulation, links).items():
        drive_inertias[drive] = inertia + articulation.drives[drive].armature
    return drive_inertias
