"""The terms of a `ManagerBasedRLEnv` in which an agent moves one robot of the cell."""

import logging
from typing import Any

import isaaclab.envs.mdp as mdp
import torch
from isaaclab.managers import ActionTerm, ActionTermCfg, EventTermCfg
from isaaclab.utils import configclass
from torch import Tensor

from botrail_usd.isaaclab.runtime.closed_loop import ClosedLoop
from botrail_usd.isaaclab.runtime.hands import ClonedHand

_FRICTIONS = 64


class CellAction(ActionTerm):  # type: ignore[misc]
    """The agent's joint velocities and grasp. It is the one hook at every physics step, so it runs the cell too."""

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.loop = ClosedLoop(env.scene)
        if "task" not in self.loop.table:
            raise ValueError("the latest hand-off to this folder had no task; hand the cell off again with --policy")
        self.task = self.loop.table["task"]
        self.robot = self.loop.plant.robots[self.task["robot"]]
        self._speeds = self.loop.plant.shared.tensor(self.task["max_velocities"]) * cfg.speed_fraction
        self._hand = ClonedHand(self.loop.plant.around, self.task["hand"])
        self._actions = torch.zeros(env.num_envs, self.action_dim, device=env.device)
        is_a_part = [
            not part["mount"] or index in self.task["parts"] for index, part in enumerate(self.loop.table["parts"])
        ]
        self._is_a_part = self.loop.plant.shared.tensor(is_a_part, torch.bool)
        self._reported: set[str] = set()
        self._ticks = 0
        self.robot.velocities = torch.zeros_like(self.robot.nominal)
        self.loop.next_seeds += env.cfg.seed or 0

    @property
    def action_dim(self) -> int:
        return len(self._speeds) + (0 if self.task["grasp"] == "friction" else 1)

    @property
    def raw_actions(self) -> Tensor:
        return self._actions

    @property
    def processed_actions(self) -> Tensor:
        return self._actions.clamp(-1.0, 1.0)

    @property
    def held_parts(self) -> Tensor:
        """(clones, parts), less the tools that the stage attaches for good."""
        return (self.loop.plant.holds.holder == self.robot.number) & self._is_a_part

    def process_actions(self, actions: Tensor) -> None:
        if self._ticks % self._env.cfg.decimation:
            raise RuntimeError("this backend skips the ticks in which the programs would run; set decimation to 1")
        self.loop.after_step()
        self._actions[:] = actions
        self.robot.velocities = self.processed_actions[:, : len(self._speeds)] * self._speeds
        plant = self.loop.plant
        closes = actions[:, -1] > 0
        if self.task["grasp"] == "attach":
            plant.holds.let_go(self.held_parts & ~closes[:, None])
            self._hand.grasp(closes & ~self.held_parts.any(dim=1), self.task["parts"])
        for cup in (plant.devices[name] for name in self.task["cups"]):
            cup.stop(~closes & cup.lane.value)
            cup.start(closes & ~cup.lane.value)

    def apply_actions(self) -> None:
        self._ticks += 1
        self.loop.before_step()

    def reset(self, env_ids: Any = None) -> None:
        """Isaac Lab calls this after the events."""
        for error in self.loop.errors().keys() - self._reported:
            self._reported.add(error)
            logging.getLogger(__name__).warning("An error of the cell's programs ends episodes: %s", error)
        self.loop.restart(env_ids)


@configclass
class CellActionCfg(ActionTermCfg):  # type: ignore[misc]
    """`speed_fraction` is the share of each joint's velocity limit that an action of 1 asks for."""

    class_type: type = CellAction
    speed_fraction: float = 0.5


def cell(env: Any) -> CellAction:
    """The action term, once its programs have seen the latest step. Its `loop` has the signals and the variables."""
    term: CellAction = env.action_manager.get_term("cell")
    term.loop.after_step()
    return term


def joint_positions(env: Any) -> Tensor:
    return cell(env).robot.joint_positions


def joint_velocities(env: Any) -> Tensor:
    return cell(env).robot.joint_velocities


def tool_position(env: Any) -> Tensor:
    term = cell(env)
    return term.loop.plant.bodies.pose(term.task["tool"])[:, :3].clone()


def parts_in_play(env: Any) -> Tensor:
    """(clones, parts)."""
    term = cell(env)
    return _side_by_side(env, [term.loop.plant.holds.in_play(part)[:, None] for part in term.task["parts"]]).bool()


def part_offsets(env: Any) -> Tensor:
    """(clones, parts, 3): from the tool to each part, or zero while that is out of play."""
    term = cell(env)
    plant = term.loop.plant
    poses = [plant.bodies.pose((plant.holds.keys[part], None))[:, :3] for part in term.task["parts"]]
    positions = _side_by_side(env, poses).unflatten(1, (len(poses), 3))
    return (positions - tool_position(env)[:, None]) * parts_in_play(env)[..., None]


def parts(env: Any) -> Tensor:
    return part_offsets(env).flatten(1)


def lanes(env: Any) -> Tensor:
    term = cell(env)
    return _side_by_side(env, [term.loop.signal(name)[:, None] for name in term.task["lanes"]])


def holding(env: Any) -> Tensor:
    return cell(env).held_parts.any(dim=1, keepdim=True).float()


def success(env: Any) -> Tensor:
    term = cell(env)
    program = term.loop.programs.get(term.task["success"])
    return program.finished if program else term.loop.plant.shared.nobody


def program_error(env: Any) -> Tensor:
    return cell(env).loop.failed


def reset_cell(env: Any, env_ids: Any) -> None:
    cell(env).loop.mechanisms.reset(env_ids)


def shift_parts(env: Any, env_ids: Any, most: float) -> None:
    """Shifts each of the task's parts that is in play by up to `most` metres, along X and along Y."""
    term = cell(env)
    plant = term.loop.plant
    for part in term.task["parts"] if most else ():
        shift = torch.empty(env.num_envs, 3, device=env.device).uniform_(-most, most)
        shift[:, 2] = 0.0
        chosen = term.loop.mechanisms.mask_of(env_ids) & plant.holds.in_play(part)
        term.loop.mechanisms.shift(plant.holds.keys[part], shift, chosen)


def shift_joints(env: Any, env_ids: Any, most: float) -> None:
    """Shifts each of the agent's joints by up to `most` radians or metres, within its limits."""
    if most:
        term = cell(env)
        shift = torch.empty_like(term.robot.nominal).uniform_(-most, most)
        term.robot.put(term.loop.mechanisms.mask_of(env_ids), term.robot.joint_positions + shift)


def friction_event(asset_cfg: Any, least: float, most: float, restitution: float) -> Any:
    ranges = {"static_friction_range": (least, most), "dynamic_friction_range": (least, most)}
    more = {"restitution_range": (restitution, restitution), "num_buckets": _FRICTIONS, "make_consistent": True}
    return EventTermCfg(
        func=mdp.randomize_rigid_body_material, mode="reset", params={"asset_cfg": asset_cfg} | ranges | more
    )


def _side_by_side(env: Any, columns: list[Tensor]) -> Tensor:
    """There may be none."""
    return torch.cat([torch.zeros(env.num_envs, 0, device=env.device), *columns], dim=1)
