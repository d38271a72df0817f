"""Clones the cell in Isaac Lab, replays the baked cycle, and reports how far each part ends from the bake's place.

It exits with 1 if a part ends past the tolerance, or a grasp finds no part. With --closed-loop it runs the cell's
programs instead, and exits with 1 if their steps end at other times than in the bake.
"""

import argparse
import json
import sys
from collections import defaultdict
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch

try:
    if int(version("isaaclab").partition(".")[0]) < 3:
        sys.exit(f"This needs Isaac Lab 3.0, and {version('isaaclab')} is installed, whose quaternions and API differ.")
except PackageNotFoundError:
    sys.exit(
        'This needs the Python of Isaac Lab 3.0, installed with its extra: pip install "isaaclab[ovphysx]==3.0.0".'
    )

import cell_cfg as cell

# A part that is farther than this, in metres, from where the bake had it in the hand is not picked up.
GRASP_REACH = 0.05


class Replay:
    """`errors` has, for each part and clone, the farthest from the bake that it ended or left by a sink."""

    def __init__(self, scene: Any, *, traced: bool) -> None:
        self.scene, self.mechanisms = scene, cell.Mechanisms(scene)
        with np.load(cell.FOLDER / "cycle.npz") as data:
            self.cycle = {name: data[name] for name in data.files if not name.startswith("shape")}
        self.ticks = int(self.cycle["ticks"])
        self._events = defaultdict(list)
        for event in json.loads(str(self.cycle["events"])):
            self._events[event["tick"]].append(event)
        self._joints = {
            key: [robot.joint_names.index(name) for name in self.cycle[f"joint_names/{key}"]]
            for key, robot in scene.articulations.items()
        }
        self.errors = {key: self._tensor([0.0] * scene.num_envs) for key in cell.PARTS}
        self.joint_errors = {key: self._tensor(0.0) for key in self._joints}
        self.signal_errors = {key: self._tensor([0.0] * scene.num_envs) for key in cell.SENSORS}
        self.missed: list[str] = []
        self.trace: dict[str, list[np.ndarray]] | None = defaultdict(list) if traced else None

    def run(self) -> None:
        scene = self.scene
        self._boundary(0)
        for tick in range(self.ticks):
            self._command(tick)
            self.mechanisms.before_step()
            scene.write_data_to_sim()
            scene.sim.step()
            scene.update(cell.DT)
            self.mechanisms.after_step()
            self._boundary(tick + 1)
        for key in cell.PARTS:
            self._measure(key, self.cycle[f"end/{key}"])

    def _command(self, tick: int) -> None:
        for key, joints in self._joints.items():
            last, target = self._tensor(self.cycle[f"targets/{key}"][tick : tick + 2])
            command, clones = self.scene[key].actuators.target_command, self.scene.num_envs
            command.set_position_index(value=target.repeat(clones, 1), joint_ids=joints)
            command.set_velocity_index(value=((target - last) / cell.DT).repeat(clones, 1), joint_ids=joints)
        for key, speeds in self.mechanisms.belt_speeds.items():
            speeds[:] = float(self.cycle[f"speed/{key}"][tick])
        for key in cell.MOVERS:
            self.mechanisms.move(key, *self.cycle[f"move/{key}"][tick])

    def _boundary(self, tick: int) -> None:
        for event in self._events[tick]:
            self._fire(event)
        seen = {}
        for key, joints in self._joints.items():
            seen[f"joints/{key}"] = values = self.scene[key].data.joint_pos.torch[:, joints]
            error = (values - self._tensor(self.cycle[f"joints/{key}"][tick])).abs().max()
            self.joint_errors[key] = torch.maximum(self.joint_errors[key], error)
        for key in cell.SENSORS:
            seen[f"signal/{key}"] = level = cell.sensor_signal(self, key)[:, 0]
            self.signal_errors[key] += level != float(self.cycle[f"signal/{key}"][tick])
        if self.trace is not None:
            for key in (*self.scene.rigid_objects, *self._joints):
                seen[f"pose/{key}"] = cell.relative(cell.frame_pose(self.scene, None), self._pose(key))
            for name, values in seen.items():
                self.trace[name].append(values.cpu().numpy())

    def _fire(self, event: dict[str, Any]) -> None:
        part, mechanisms = event["part"], self.mechanisms
        if event["kind"] == "release":
            mechanisms.release(part)
        elif event["kind"] == "feed":
            mechanisms.feed(part, event["pose"])
        elif event["kind"] == "stow":
            self._measure(part, event["pose"])
            mechanisms.stow(part)
        else:
            offset = cell.relative(cell.frame_pose(self.scene, tuple(event["frame"])), self._pose(part))
            found = (offset[:, :3] - self._tensor(event["pose"][:3])).norm(dim=1) <= GRASP_REACH
            mechanisms.grasp(part, *event["frame"], clones=found)
            if not found.all():
                clones, time = (~found).nonzero()[:, 0].tolist(), event["tick"] * cell.DT
                self.missed.append(f"{cell.NAMES[part]!r} was not in the hand at t = {time:.2f} s in clones {clones}")

    def _measure(self, part: str, baked: Any) -> None:
        distance = (self._pose(part) - cell.in_world(self.scene, baked))[:, :3].norm(dim=1)
        self.errors[part] = torch.maximum(self.errors[part], distance)

    def _pose(self, key: str) -> torch.Tensor:
        return self.scene[key].data.root_link_pose_w.torch

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.scene.device)


def report(replay: Replay, tolerance: float) -> bool:
    print(f"Replayed {replay.ticks * cell.DT:.2f} s in {replay.scene.num_envs} clones. The worst clone of each:")
    for key, error in replay.joint_errors.items():
        print(f"  robot {cell.NAMES[key]!r}: joints within {error:.4f} rad or m of the bake")
    for key, ticks in replay.signal_errors.items():
        print(f"  sensor {cell.NAMES[key]!r}: differs from the bake in {ticks.max():.0f} ticks")
    agrees = not replay.missed
    for key, errors in replay.errors.items():
        within = bool((errors <= tolerance).all())
        agrees &= within
        verdict = "" if within else f", PAST THE TOLERANCE in clone {errors.argmax()}"
        print(f"  part {cell.NAMES[key]!r}: ends {errors.max() * 1000:.1f} mm from the bake{verdict}")
    for line in replay.missed:
        print(f"  MISSED GRASP: {line}")
    print("The replay agrees with the bake." if agrees else "The replay parts from the bake.", flush=True)
    return agrees


def add_simulation_arguments(parser: argparse.ArgumentParser, clones: int) -> None:
    parser.add_argument("--num-envs", type=int, default=clones, help="how many clones")
    parser.add_argument("--device", default="cpu", help="cpu, or a GPU such as cuda:0")
    backends = ("ovphysx", "isaacsim", "newton")
    parser.add_argument("--physics", choices=backends, default="ovphysx", help="isaacsim shows the run in Isaac Sim")


def prepare(parser: argparse.ArgumentParser, args: argparse.Namespace) -> tuple[Any, dict[str, Any]]:
    """The simulation's config, and the arguments of Isaac Lab's launcher."""
    import warp as wp

    if args.num_envs < 1:
        parser.error(f"--num-envs must be at least 1, not {args.num_envs}")
    if args.physics != "newton" and not find_spec(args.physics):
        sys.exit(
            f'--physics {args.physics} needs an extra of Isaac Lab: pip install "isaaclab[{args.physics}]==3.0.0".'
        )
    if not wp.is_cuda_available():
        # Pinned memory needs a CUDA driver.
        cpu = wp.get_device("cpu")
        cpu.pinned_allocator = cpu.default_allocator
    launcher = {"visualizer": ["kit"]} if args.physics == "isaacsim" else {}
    return cell.simulation_cfg(args.device, args.physics), launcher


def require_closed_loop() -> None:
    table = json.loads((cell.FOLDER / "programs.json").read_text(encoding="utf-8"))
    if "refused" in table:
        sys.exit(f"This cell cannot run in a closed loop: {table['refused']}")
    if "task" in table:
        sys.exit("This folder leaves a robot to an agent; run train.py, or hand the cell off again with no policy.")


def replay_and_compare(scene: Any, args: argparse.Namespace) -> bool:
    replay = Replay(scene, traced=bool(args.trace))
    replay.run()
    if replay.trace is not None:
        np.savez_compressed(args.trace, **replay.trace)  # type: ignore[arg-type]
    return report(replay, args.tolerance)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_simulation_arguments(parser, clones=1)
    parser.add_argument("--tolerance", type=float, default=0.02, help="metres that a part may end from its place")
    parser.add_argument("--trace", metavar="FILE", help="write each tick's poses, joints and signals to this .npz")
    parser.add_argument("--closed-loop", action="store_true", help="run the programs, in place of the replay")
    parser.add_argument("--time-tolerance", type=float, default=0.02, help="share by which a step's end may differ")
    args = parser.parse_args()
    if args.closed_loop:
        if args.trace:
            parser.error("--trace is for the replay, and not for --closed-loop")
        require_closed_loop()
    config, launcher = prepare(parser, args)

    from isaaclab.app import launch_simulation

    with launch_simulation(config, launcher):
        from isaaclab.scene import InteractiveScene
        from isaaclab.sim import SimulationContext

        simulation = SimulationContext(config)
        scene = InteractiveScene(cell.CellSceneCfg(num_envs=args.num_envs))
        simulation.reset()
        if args.closed_loop:
            from cell_runtime.comparison import run_and_compare

            agrees = run_and_compare(scene, args.time_tolerance)
        else:
            agrees = replay_and_compare(scene, args)
        # Isaac Sim ends the process as it closes, with the code of this exit.
        sys.exit(0 if agrees else 1)


if __name__ == "__main__":
    main()
