"""One robot: what it is told to do, and the commands that its servos get."""

from collections.abc import Mapping
from typing import Any

import torch
from cell_cfg import compose
from torch import Tensor

from botrail_usd.isaaclab.runtime.device import PlantParts
from botrail_usd.isaaclab.runtime.kinematics import JointTree, as_matrix, as_pose
from botrail_usd.isaaclab.runtime.moves import ClonedMotion, ClonedRamp, JointMove, PlanLibrary
from botrail_usd.isaaclab.runtime.tracking import Follower

_LIMIT_TOLERANCE = 1e-4


class ClonedRobot:
    """A robot. A joint vector has the actuated joints, in the order of `table["joint_names"]`.

    Attributes:
        nominal: (clones, dof): the joint vector that the moves give.
        command: That vector after tracking has offset it.
        velocities: If an agent moves the robot, the joint velocities that it asks for.
    """

    def __init__(self, around: PlantParts, table: dict[str, Any], samples: Tensor) -> None:
        shared = around.shared
        self.name = table["name"]
        self.number = table["number"]
        self.table = table
        self.nominal = shared.tensor(table["positions"]).repeat(shared.count, 1)
        self.command = self.nominal
        self.velocities: Tensor | None = None
        self.lower, self.upper = shared.tensor(table["limits"])
        self._around = around
        self._shared = shared
        self._brake = around.brakes.of("robot", self.name)
        self._accelerations = shared.tensor(table["accelerations"])
        self._tree = table["tree"] and JointTree(shared, table["tree"])
        turns = shared.tensor(table["turns"], torch.bool)
        self._libraries = {each["name"]: PlanLibrary(shared, each, samples, turns) for each in table["motions"]}
        self._moves: list[JointMove] = []
        self._followers: dict[tuple[int, int], Follower] = {}
        self._links: Tensor | None = None
        self._was_moving = True
        if servos := table["servos"]:
            self._asset = around.bodies.scene[servos["key"]]
            self._matrix = shared.tensor(servos["matrix"])
            self._offset = shared.tensor(servos["offset"])
            self._driven = [self._asset.joint_names.index(name) for name in servos["driven"]]
            self._actuated = [self._asset.joint_names.index(name) for name in servos["actuated"]]

    @property
    def done(self) -> Tensor:
        busy = self._shared.nobody
        for move in self._moves:
            busy = busy | move.running
        return ~busy

    @property
    def joint_positions(self) -> Tensor:
        return self._asset.data.joint_pos.torch[:, self._actuated]

    @property
    def joint_velocities(self) -> Tensor:
        return self._asset.data.joint_vel.torch[:, self._actuated]

    def restart(self, clones: Tensor) -> None:
        """An agent's robot starts where it stands, which an event may have changed."""
        is_agents = self.velocities is not None
        start = self.joint_positions.double() if is_agents else self._shared.tensor(self.table["positions"])
        self.nominal = torch.where(clones[:, None], start, self.nominal)
        self.command = torch.where(clones[:, None], start, self.command)
        self._was_moving = True
        for move in self._moves:
            move.running = move.running & ~clones
            move.awaited &= ~clones
        for library in self._libraries.values():
            library.runs_so_far[clones] = 0
        for follower in self._followers.values():
            follower.active &= ~clones
        if self.table["moved_links"]:
            self._links = self._link_poses()

    def put(self, clones: Tensor, positions: Tensor) -> None:
        """Sets the joints at once, within their limits. Those that closed loops move are left as they are."""
        servos = self.table["servos"]
        columns = [self._asset.joint_names.index(name) for name in servos["coupled"]]
        inside = positions.clamp(self.lower, self.upper)[clones]
        values = (
            inside @ self._shared.tensor(servos["coupling"]).T + self._shared.tensor(servos["coupled_at"])
        ).float()
        ids = clones.nonzero()[:, 0].int()
        self._asset.write_joint_position_to_sim_index(position=values, joint_ids=columns, env_ids=ids)
        self._around.bodies.scene.sim.forward()

    def new_ramp(self) -> ClonedRamp:
        self._moves.append(ramp := ClonedRamp(self._shared, self._accelerations))
        return ramp

    def new_motion(self, name: str) -> ClonedMotion:
        self._moves.append(motion := ClonedMotion(self._shared, self._accelerations, self._libraries[name]))
        return motion

    def start_ramp(self, clones: Tensor, ramp: ClonedRamp, targets: Mapping[int, Tensor], seconds: Tensor) -> None:
        """The ramp takes its joints over from any earlier ramp."""
        unless = self._shared.unless
        goal = self.nominal.clone()
        joints = torch.zeros_like(ramp.joints)
        for joint, target in targets.items():
            goal[:, joint] = target
            joints[:, joint] = True
        outside = joints & ((goal < self.lower - _LIMIT_TOLERANCE) | (goal > self.upper + _LIMIT_TOLERANCE))
        clones = unless(clones, outside.any(dim=1), "a ramp's target is outside the joint's limits")
        clones = unless(clones, seconds <= 0, "a ramp's duration must be above zero")
        clones = self._unless_busy(clones, joints, [move for move in self._moves if move.is_planned])
        for move in self._moves:
            move.joints = move.joints & ~(joints & clones[:, None])
        ramp.aim(clones, self.nominal, goal)
        ramp.begin(clones, joints, seconds, self._brake.rate)

    def start_motion(self, clones: Tensor, motion: ClonedMotion, place: Tensor) -> None:
        library = motion.library
        for follower in self._followers.values():
            clones = self._shared.unless(clones, follower.active, f"{self.name!r} tracks a part; untrack() first")
        points = torch.stack([self._pose_at(where)[:, :3] for where in library.table["points"]], dim=1)
        clones, plan = library.choose(clones, place, self.nominal, points)
        joints, seconds = motion.aim(clones, plan, self.nominal)
        clones = self._unless_busy(clones, joints, self._moves)
        motion.begin(clones, joints, seconds, self._brake.rate)

    def track(self, clones: Tensor, link: int, part: int) -> None:
        if (link, part) not in self._followers:
            dof = self.nominal.shape[1]
            self._followers[link, part] = Follower(self._around, self._tree, self.number, link, part, dof)
        for move in self._moves:
            if move.is_planned:
                clones = self._shared.unless(clones, move.running, "it cannot start tracking during a planned motion")
        self.untrack(clones)
        self._followers[link, part].latch(clones, as_matrix(self._pose_at(self.table["base"])))

    def untrack(self, clones: Tensor) -> None:
        """The robot stays where it is, and a ramp that is running goes on from there."""
        for follower in self._followers.values():
            ending = clones & follower.active
            follower.active &= ~ending
            self.nominal = torch.where(ending[:, None], self.command, self.nominal)
            for move in self._moves:
                if isinstance(move, ClonedRamp):
                    move.bend_through(ending, self.command)

    def abandon(self, clones: Tensor) -> None:
        for move in self._moves:
            move.is_abandoned |= clones

    def before_step(self) -> None:
        """Works out the command for the end of this tick, and sends it."""
        rate = self._brake.rate
        before = self.command
        if self.velocities is not None:
            travel = self.velocities * rate[:, None] * self._shared.dt
            self.nominal = (self.nominal + travel).clamp(self.lower, self.upper)
        for move in self._moves:
            if move.running.any():
                self.nominal = move.advance(rate, self.nominal)
        self.command = self.nominal
        for follower in self._followers.values():
            if follower.active.any():
                self.command = self.command.clone()
                base = as_matrix(self._pose_at(self.table["base"]))
                self.command[follower.active] = follower.command(self.nominal, base, rate == 0)
        is_moving = self.command is not before
        carrier = self._around.devices.get(self.table["base"]["carrier"])
        if self.table["servos"] and (is_moving or self._was_moving):
            self._drive_servos(before)
        elif self._links is not None and (is_moving or (carrier and carrier.has_moved)):
            self._move_links(self._links)
        self._was_moving = is_moving

    def _drive_servos(self, before: Tensor) -> None:
        targets = self._asset.actuators.target_command
        rates = (self.command - before) @ self._matrix.T / self._shared.dt
        targets.set_position_index(value=(self.command @ self._matrix.T + self._offset).float(), joint_ids=self._driven)
        targets.set_velocity_index(value=rates.float(), joint_ids=self._driven)

    def _move_links(self, before: Tensor) -> None:
        """For a robot that is not simulated."""
        self._links = self._link_poses()
        for key, link in self.table["moved_links"].items():
            self._around.bodies.mechanisms.move(key, before[:, link], self._links[:, link])

    def _link_poses(self) -> Tensor:
        base = self._pose_at(self.table["base"])[:, None]
        return as_pose(as_matrix(base) @ self._tree.links(self.command)) if self._tree else base

    def _pose_at(self, where: dict[str, Any]) -> Tensor:
        """A pose on a carrier, on a body, or in the cell."""
        bodies = self._around.bodies
        frame = self._around.devices[where["carrier"]].pose if where["carrier"] else bodies.pose(where["frame"])
        return compose(frame, bodies.poses_like(where["pose"]))

    def _unless_busy(self, clones: Tensor, joints: Tensor, moves: list[JointMove]) -> Tensor:
        for move in moves:
            busy = move.running & (move.joints & joints).any(dim=1)
            clones = self._shared.unless(clones, busy, f"another move still drives a joint of robot {self.name!r}")
        return clones
