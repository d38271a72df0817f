"""The text of `cell_cfg.py`: the cell's data, and the templates that run it."""

import ast
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.sensors import VisionSensor
from botrail_usd.geometry.transforms import Pose, rotate
from botrail_usd.isaaclab.layout import Layout
from botrail_usd.isaaclab.sensing import Sensing, has_term
from botrail_usd.isaaclab.shapes import ShapeTable
from botrail_usd.usd.simulation.gains import drive_gains
from botrail_usd.usd.simulation.stage import ROOT

TEMPLATES = Path(__file__).with_name("templates")
_IMPORTS = """\
from pathlib import Path
import isaaclab.sim as sim_utils
from isaaclab.actuators import ImplicitActuatorCfg
from isaaclab.assets import ArticulationCfg, AssetBaseCfg, RigidObjectCfg
from isaaclab.managers import ObservationGroupCfg, ObservationTermCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.utils import configclass"""
# In the order of `Gains`.
_GAINS = ("stiffness", "damping", "joint_effort_limit", "joint_velocity_limit", "armature")
# Isaac Lab refuses a default that single precision puts past a limit.
_INSIDE_LIMIT = 1e-5


def config_text(layout: Layout, sensing: Sensing, shapes: ShapeTable, dt: float) -> str:
    imports, code = _IMPORTS.splitlines(), []
    for name in ("backends", "frames", "convex", "mechanisms", "signals"):
        lines, body = _template(name)
        imports += lines
        code.append(body)
    head = [
        '"""A robot cell for Isaac Lab 3.0: its scene, its mechanisms, and its sensors as observation terms."""\n',
        *sorted(set(imports), key=lambda line: (line.startswith("from"), line)),
        "\nFOLDER = Path(__file__).resolve().parent",
        'CELL = "{ENV_REGEX_NS}/Cell"',
        f"DT = {float(dt)!r}",
    ]
    blocks = (head, _scene(layout), _simulation(layout), _tables(layout, sensing, shapes))
    return "\n\n\n".join([*map("\n".join, blocks), *code, "\n".join(_observations(layout, sensing))]) + "\n"


def _template(name: str) -> tuple[list[str], str]:
    """Its imports of libraries, and all that follows its imports."""
    text = (TEMPLATES / f"{name}.py").read_text(encoding="utf-8")
    imports = [node for node in ast.parse(text).body if isinstance(node, ast.Import | ast.ImportFrom)]
    lines = [line for line in map(ast.unparse, imports) if not line.startswith(("from botrail_usd", "from cell_cfg"))]
    return lines, "\n".join(text.splitlines()[imports[-1].end_lineno :]).strip()


def _scene(layout: Layout) -> Iterator[str]:
    yield "@configclass\nclass CellSceneCfg(InteractiveSceneCfg):"
    yield '    """The stage is loaded once; every other entry points into it."""\n'
    yield "    num_envs: int = 1"
    yield f"    env_spacing: float = {float(math.ceil((layout.high - layout.low)[:2].max() + 0.1))!r}\n"
    yield '    cell = AssetBaseCfg(prim_path=CELL, spawn=sim_utils.UsdFileCfg(usd_path=str(FOLDER / "cell.usdc")))'
    for index in range(len(layout.robots)):
        yield from _robot(layout, index)
    for title, keys in (("Loose parts", layout.parts), ("Belts", layout.belts), ("Moved by devices", layout.movers)):
        if keys:
            yield f"\n    # {title}"
        for body, key in keys.items():
            yield f"    {key} = RigidObjectCfg(\n        prim_path={_path(layout.prim_path(body))},"
            start = _pose(layout.start_pose(body)) + _launch(layout, body)
            yield f"        init_state=RigidObjectCfg.InitialStateCfg({start}),\n    )"


def _robot(layout: Layout, index: int) -> Iterator[str]:
    robot, paths = layout.world.articulations[index], layout.simulation.robots[index]
    names, (matrix, offset) = [path.rpartition("/")[2] for path in paths.joints], robot.model.full_coupling
    yield f"\n    {layout.robots[index]} = ArticulationCfg(\n        prim_path={_path(paths.prim)},"
    yield "        init_state=ArticulationCfg.InitialStateCfg("
    start = _pose(layout.world.bodies[robot.first_body].pose) + _launch(layout, robot.first_body)
    yield f"            {start},\n            joint_pos={{"
    for name, joint, value in zip(names, robot.model.joints, matrix @ robot.coordinates + offset, strict=True):
        if joint.kind != "fixed":
            margin = min(_INSIDE_LIMIT, (joint.upper - joint.lower) / 2)
            inside = value if joint.mimic else np.clip(value, joint.lower + margin, joint.upper - margin)
            yield f"                {name!r}: {_plain(inside)!r},"
    yield "            },\n        ),\n        actuators={"
    for driven, gains in drive_gains(layout.world, robot, robot.powered).items():
        yield f"            {names[driven]!r}: ImplicitActuatorCfg("
        yield f"                joint_names_expr=[{names[driven]!r}],"
        yield from (f"                {field}={_plain(gain)!r}," for field, gain in zip(_GAINS, gains, strict=True))
        yield "            ),"
    for name in _springs(layout, index):
        # Gains of None are the stage's.
        yield f"            {name!r}: ImplicitActuatorCfg(joint_names_expr=[{name!r}], stiffness=None, damping=None),"
    yield "        },\n    )"


def _springs(layout: Layout, index: int) -> dict[str, tuple[float, float]]:
    """The position and the rate that each spring in a robot's loops pulls towards, by the name of its joint."""
    joints = zip(layout.world.articulations[index].model.joints, layout.simulation.robots[index].joints, strict=True)
    springs = ((path.rpartition("/")[2], joint.spring) for joint, path in joints)
    return {name: (spring.position, spring.velocity) for name, spring in springs if spring}


def _simulation(layout: Layout) -> Iterator[str]:
    yield 'def simulation_cfg(device: str = "cpu", physics: str = "ovphysx") -> sim_utils.SimulationCfg:'
    gravity = _plain(layout.world.gravity)
    yield f"    return sim_utils.SimulationCfg(device=device, dt=DT, gravity={gravity!r}, physics=physics_cfg(physics))"


def _tables(layout: Layout, sensing: Sensing, shapes: ShapeTable) -> Iterator[str]:
    belts = {}
    for key, belt in zip(layout.belts.values(), layout.fold.cell.devices_of(Conveyor), strict=True):
        twist = np.concatenate([rotate(belt.zone.pose, part) for part in belt.surface_velocity(1.0)])
        belts[key] = {"speed": belt.speed, "running": bool(belt.running), "twist": twist}
    magazine = {layout.parts[unit]: pose for unit, pose in layout.magazine.items() if unit in layout.parts}
    yield from _table("The cell's own name for each key.", "NAMES", layout.names)
    yield f"PARTS = {list(layout.parts.values())!r}\nMOVERS = {list(layout.movers.values())!r}"
    yield from _table("A twist is the belt's linear and angular velocity when it runs at 1 m/s.", "BELTS", belts)
    springs = {key: aims for index, key in enumerate(layout.robots) if (aims := _springs(layout, index))}
    yield from _table("The position and rate that each spring in a robot's linkage pulls towards.", "SPRINGS", springs)
    yield from _table("Where each pool member waits while it is out of play.", "MAGAZINE", magazine)
    yield f"STOWED_AT_START = {[layout.parts[unit] for unit in layout.parked if unit in layout.parts]!r}"
    yield from _table(
        "A sensor is a box grown by a radius. What it watches is in cycle.npz.", "SENSORS", sensing.volumes
    )
    yield f"SENSED_FRAMES = {shapes.frames!r}"


def _table(comment: str, name: str, rows: Mapping[str, Any]) -> Iterator[str]:
    yield f"# {comment}\n{name} = {{"
    yield from (f"    {key!r}: {_plain(value)!r}," for key, value in rows.items())
    yield "}"


def _observations(layout: Layout, sensing: Sensing) -> Iterator[str]:
    yield "@configclass\nclass SignalsCfg(ObservationGroupCfg):"
    yield '    """The zone and beam sensors, as the programs read them."""\n'
    for key in sensing.volumes:
        yield f"    {key} = ObservationTermCfg(func=sensor_signal, params={{'sensor': {key!r}}})"
    for sensor in layout.fold.cell.sensors.values():
        if isinstance(sensor, VisionSensor):
            yield f"    # The vision sensor {sensor.name!r} has no term."
        elif not has_term(sensor):
            yield f"    # The trigger {sensor.name!r} has no term, as it is no box, ball or capsule."


def _path(path: str) -> str:
    return f"CELL + {path.removeprefix(ROOT)!r}"


def _pose(pose: Pose) -> str:
    return f"pos={_plain(pose[:3])!r}, rot={_plain(pose[3:])!r}"


def _launch(layout: Layout, body: int) -> str:
    """The arguments that give a body its velocity at the start, if it has one."""
    twist = dict(layout.world.launches).get(body)
    if twist is None or body in layout.parked:
        return ""
    return f", lin_vel={_plain(twist.linear)!r}, ang_vel={_plain(twist.angular)!r}"


def _plain(value: Any) -> Any:
    """Built-in types alone, whose `repr` is Python, with no more digits than Isaac Lab keeps."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, np.ndarray | tuple):
        return tuple(map(_plain, value))
    return float(f"{value:.8g}") + 0.0 if isinstance(value, float) else value
