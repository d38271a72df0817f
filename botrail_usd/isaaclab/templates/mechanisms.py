"""Belts, devices, grasps and magazines, through tensor writes alone."""

from typing import Any

import torch
from cell_cfg import BELTS, MAGAZINE, MOVERS, SPRINGS, STOWED_AT_START
from isaaclab.utils import math as math_utils

from botrail_usd.isaaclab.templates.frames import compose, frame_pose, in_world, link_index, relative

# A belt or a mover at rest is put back only this often, which is before any load has moved it measurably.
_RESTING_STEPS = 25


class Mechanisms:
    """Runs what a stage edit would, which does not reach clones. Call `before_step` and `after_step` at every step.

    A belt, like whatever a device moves, is a body too heavy to be pushed, that gravity leaves alone. Before each step
    it is put in its place and given its velocity, so it carries by friction. `belt_speeds[key]` has a speed in m/s for
    each clone. `clones` is a boolean mask, or a list or a tensor of ids. By default it is all.
    """

    def __init__(self, scene: Any) -> None:
        self._scene = scene
        self._all = torch.ones(scene.num_envs, dtype=torch.bool, device=scene.device)
        self._still = torch.zeros(scene.num_envs, 6, device=scene.device)
        self._gravity = torch.tensor(scene.sim.cfg.gravity, device=scene.device)
        self.belt_speeds = {key: torch.zeros(scene.num_envs, device=scene.device) for key in BELTS}
        self.stowed = {key: torch.zeros_like(self._all) for key in MAGAZINE}
        self._twists = {key: self._still.new_tensor(belt["twist"]) for key, belt in BELTS.items()}
        self._belt_poses = {key: self._start_pose(key) for key in BELTS}
        self._movers = {key: (self._start_pose(key), self._start_pose(key), self._still.clone()) for key in MOVERS}
        self._resting: dict[str, torch.Tensor] = {}
        self._steps = 0
        self._holds: dict[tuple[str, str, str | None], tuple[torch.Tensor, torch.Tensor]] = {}
        self.reset()

    def mask_of(self, clones: Any) -> torch.Tensor:
        if clones is None:
            return self._all
        index = clones if isinstance(clones, slice) else torch.as_tensor(clones, device=self._all.device)
        if not isinstance(index, slice) and index.dtype != torch.bool:
            index = index.long()
        mask = torch.zeros_like(self._all)
        mask[index] = True
        return mask

    def reset(self, clones: Any = None) -> None:
        """Puts all where it starts, as it moves then, and with empty hands. This also undoes PhysX's warm-up step."""
        scene, clones = self._scene, self.mask_of(clones)
        ids = clones.nonzero()[:, 0].int()
        for key in scene.rigid_objects:
            self.release(key, clones)
            self._restart(key, clones)
        for key, robot in scene.articulations.items():
            if not robot.is_fixed_base:
                self._restart(key, clones)
            joints = robot.data.default_joint_pos.torch[clones]
            robot.write_joint_state_to_sim_index(position=joints, velocity=torch.zeros_like(joints), env_ids=ids)
            targets, rates = joints.clone(), torch.zeros_like(joints)
            for name, (position, velocity) in SPRINGS.get(key, {}).items():
                column = robot.joint_names.index(name)
                targets[:, column], rates[:, column] = position, velocity
            robot.actuators.target_command.set_position_index(value=targets, env_ids=ids)
            robot.actuators.target_command.set_velocity_index(value=rates, env_ids=ids)
        for key, (start, end, velocity) in self._movers.items():
            start[clones] = end[clones] = self._start_pose(key)[clones]
            velocity[clones] = 0.0
        self._resting.clear()
        for key, belt in BELTS.items():
            self.belt_speeds[key][clones] = belt["speed"] if belt["running"] else 0.0
        for key, stowed in self.stowed.items():
            stowed[clones] = key in STOWED_AT_START
        scene.sim.forward()

    def move(self, key: str, start: Any, end: Any) -> None:
        """Takes one of `MOVERS` from one pose in the cell to another over the next step. It then stands still."""
        start, end = in_world(self._scene, start), in_world(self._scene, end)
        travel = torch.cat([end[:, :3] - start[:, :3], math_utils.quat_box_minus(end[:, 3:], start[:, 3:])], dim=1)
        # Rounding leaves a turn between two equal orientations.
        travel[(start == end).all(dim=1)] = 0.0
        self._movers[key] = (start, end, travel / self._scene.physics_dt)

    def grasp(self, part: str, carrier: str, link: str | None = None, clones: Any = None) -> None:
        """From now on the part keeps its place on a robot's link, or on one of `MOVERS`."""
        clones = self.mask_of(clones)
        self.release(part, clones)
        offset = relative(frame_pose(self._scene, (carrier, link)), frame_pose(self._scene, (part, None)))
        held, offsets = self._holds.setdefault((part, carrier, link), (clones.clone(), offset))
        held[clones], offsets[clones] = True, offset[clones]

    def release(self, part: str, clones: Any = None) -> None:
        """The part leaves with the hand's velocity."""
        for (key, _, _), (held, _) in self._holds.items():
            if key == part:
                held[self.mask_of(clones)] = False

    def stow(self, part: str, clones: Any = None) -> None:
        """Takes a pool member out of play, to a place of its own far below the cell."""
        self.stowed[part][self.mask_of(clones)] = True
        self._pin_stowed()

    def feed(self, part: str, pose: Any, clones: Any = None) -> None:
        """Brings a pool member into play, at rest at a pose in the cell."""
        self.stowed[part][self.mask_of(clones)] = False
        self._write(part, in_world(self._scene, pose), self._still, self.mask_of(clones))

    def shift(self, part: str, travel: Any, clones: Any = None) -> None:
        """Moves a part at once by (x, y, z), or by such a row for each clone, and leaves it at rest."""
        pose = frame_pose(self._scene, (part, None))
        pose[:, :3] += torch.as_tensor(travel, dtype=torch.float32, device=pose.device)
        self._write(part, pose, self._still, self.mask_of(clones))

    def before_step(self) -> None:
        scene = self._scene
        self._steps += 1
        for key, twist in self._twists.items():
            self._drive(key, self._belt_poses[key], self.belt_speeds[key][:, None] * twist)
        for key, (start, end, velocity) in self._movers.items():
            self._drive(key, start, velocity)
            self._movers[key] = (end, end, self._still.clone())
        # The head start against gravity keeps a held part from sagging into the fingers during the step.
        self._pin_held(-self._gravity * scene.physics_dt / 2)

    def after_step(self) -> None:
        """Call it after `scene.update`."""
        self._pin_held(torch.zeros_like(self._gravity))
        self._pin_stowed()

    def _drive(self, key: str, pose: torch.Tensor, velocity: torch.Tensor) -> None:
        rested = self._resting.pop(key, None)
        if not velocity.any():
            self._resting[key] = pose
            if rested is not None and self._steps % _RESTING_STEPS and torch.equal(pose, rested):
                return
        self._scene[key].write_root_link_pose_to_sim_index(root_pose=pose)
        self._scene[key].write_root_com_velocity_to_sim_index(root_velocity=velocity)

    def _pin_held(self, boost: torch.Tensor) -> None:
        for (part, carrier, link), (held, offset) in self._holds.items():
            if held.any():
                hand = frame_pose(self._scene, (carrier, link))
                pose = compose(hand, offset)
                twist = self._scene[carrier].data.body_link_vel_w.torch[:, link_index(self._scene, carrier, link)]
                linear = twist[:, :3] + torch.linalg.cross(twist[:, 3:], pose[:, :3] - hand[:, :3]) + boost
                self._write(part, pose, torch.cat([linear, twist[:, 3:]], dim=1), held)

    def _pin_stowed(self) -> None:
        for key, stowed in self.stowed.items():
            if stowed.any():
                self._write(key, in_world(self._scene, MAGAZINE[key]), self._still, stowed)

    def _write(self, key: str, pose: torch.Tensor, velocity: torch.Tensor, clones: torch.Tensor) -> None:
        ids = clones.nonzero()[:, 0].int()
        self._scene[key].write_root_link_pose_to_sim_index(root_pose=pose[clones], env_ids=ids)
        self._scene[key].write_root_link_velocity_to_sim_index(root_velocity=velocity[clones], env_ids=ids)

    def _restart(self, key: str, clones: torch.Tensor) -> None:
        self._write(key, self._start_pose(key), self._still, clones)
        velocity = self._scene[key].data.default_root_vel.torch[clones]
        if velocity.any():
            ids = clones.nonzero()[:, 0].int()
            self._scene[key].write_root_com_velocity_to_sim_index(root_velocity=velocity, env_ids=ids)

    def _start_pose(self, key: str) -> torch.Tensor:
        return in_world(self._scene, self._scene[key].data.default_root_pose.torch)
