"""Writes a recording as time samples on a flattened copy of its stage."""

import math
from collections.abc import Iterable

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom

from botrail_usd.cell.cameras import Camera
from botrail_usd.cell.devices.base import Carrier, Device
from botrail_usd.cell.sensors import Sensor
from botrail_usd.folding.additions import ADDED
from botrail_usd.folding.plan import PhysicsPlan
from botrail_usd.geometry.meshes import triangulate
from botrail_usd.geometry.transforms import Floats, Pose
from botrail_usd.recording.recording import Recording
from botrail_usd.usd.baked.bake_metadata import BakeMetadataWriter
from botrail_usd.usd.baked.framing import frame_and_light
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.name_index import walk
from botrail_usd.usd.core.specs import Types
from botrail_usd.usd.core.units import Placement, StageSpace, pose_matrix, resets_stack
from botrail_usd.usd.reading.instancers import INSTANCER, make_plain
from botrail_usd.usd.robots.graph import is_joint
from botrail_usd.usd.stage.stage_copy import StageCopy, flattened


def animation_layer(
    source: StageCopy, recording: Recording, fps: float, window: tuple[float, float], plan: PhysicsPlan | None
) -> Sdf.Layer:
    """A time code is seconds times `fps`, whatever the `window` of seconds that the layer covers."""
    stage = source.opened()
    _draw_additions(stage, recording)
    first_frame, last_frame = math.floor(window[0] * fps + 1e-9), math.ceil(window[1] * fps - 1e-9)
    earliest, latest = recording.posed_seconds
    times = [
        recording.in_ticks(min(max(frame / fps, earliest), latest)) for frame in range(first_frame, last_frame + 1)
    ]
    shifts = _shifts(stage, recording, times)
    nodes, units = recording.fold.cell.tree.nodes, recording.fold.units
    stowed = [Sdf.Path(nodes[root].path) for unit in recording.stowed_ticks for root in units[unit].roots]
    sensors = [Sdf.Path(sensor.path) for sensor in recording.fold.cell.sensors.values()]
    for path in (*shifts, *stowed, *sensors):
        make_plain(stage, path)
    layer, space = flattened(stage), StageSpace(stage)
    with Sdf.ChangeBlock():
        _freeze_transforms(layer)
        for path, shift in shifts.items():
            prim = stage.GetPrimAtPath(path)
            above = next((shifts[a] for a in path.GetParentPath().GetAncestorsRange() if a in shifts), np.eye(4))
            world = np.array(space.stage_matrix(prim)) @ shift
            parent = np.array(space.stage_matrix(prim.GetParent())) @ above
            local = np.broadcast_to(world @ np.linalg.inv(parent), (len(times), 4, 4))
            _write_transforms(layer.GetPrimAtPath(path), local, first_frame)
        _hide_stowed(layer, recording, fps)
        BakeMetadataWriter(layer, recording, fps).write(plan)
        frame_and_light(layer, stage, recording)
    layer.startTimeCode, layer.endTimeCode = first_frame, last_frame
    layer.timeCodesPerSecond = layer.framesPerSecond = fps
    return layer


def _shifts(stage: Usd.Stage, recording: Recording, times: list[float]) -> dict[Sdf.Path, Floats]:
    """For each prim to animate, the matrices that take it from where the stage has it to where it is at `times`."""
    space, fold, tree = StageSpace(stage), recording.fold, recording.fold.cell.tree
    into_world, into_stage = np.array(space.world_from_stage), np.array(space.world_from_stage.GetInverse())

    def shift(start: Pose, poses: Iterable[Pose]) -> Floats:
        into_start: Floats = into_world @ np.array(pose_matrix(start).GetInverse())
        matrices: Floats = into_start @ _matrices(np.array(list(poses))) @ into_stage
        return matrices

    shifts: dict[Sdf.Path, Floats] = {}
    for name, robot in fold.cell.robots.items():
        poses = np.array([recording.link_poses(name, time) for time in times])
        for index, link in enumerate(robot.model.links):
            if not is_joint(prim := stage.GetPrimAtPath(link.path)):
                shifts[prim.GetPath()] = shift(space.pose(prim), poses[:, index])
    moving = set(recording.tracks.moving().tolist())
    for index, unit in enumerate(fold.units):
        if index in moving:
            matrices = shift(unit.pose, (recording.tracks.at(index, time) for time in times))
            shifts |= {Sdf.Path(tree.nodes[root].path): matrices for root in unit.roots}
    cell = fold.cell
    riders: list[Sensor | Camera | Device] = [*cell.sensors.values(), *cell.cameras.values()]
    riders += [device for device in cell.devices.values() if not isinstance(device, Carrier)]
    for rider in riders:
        if rider.path in cell.mounts and UsdGeom.Xformable(prim := stage.GetPrimAtPath(rider.path)):
            shifts[prim.GetPath()] = shift(
                rider.pose, (recording.riding_pose(rider.path, rider.pose, t) for t in times)
            )
    for carrier in (each for each in cell.devices_of(Carrier) if each.is_zone):
        frame = recording.riding.carrier_frame[carrier.name]
        shifts[Sdf.Path(carrier.path)] = shift(carrier.pose, (recording.tracks.at(frame, time) for time in times))
    # A unit that stays behind, below a prim that moves, has to undo that motion.
    for unit in fold.units:
        for path in (Sdf.Path(tree.nodes[root].path) for root in unit.roots):
            if path not in shifts and any(above in shifts for above in path.GetAncestorsRange()):
                shifts[path] = np.eye(4)
    # What resets the transform stack does not follow the prim above it by itself.
    for path in (prim.GetPath() for prim in walk(stage.GetPseudoRoot()) if resets_stack(prim)):
        if moved := next((above for above in path.GetAncestorsRange() if above in shifts), None):
            shifts[path] = shifts[moved]
    return shifts


def _draw_additions(stage: Usd.Stage, recording: Recording) -> None:
    """Bodies that were added to the running world have no prims yet."""
    layer, space = stage.GetRootLayer(), StageSpace(stage)
    for node in recording.fold.cell.tree.nodes:
        if node.path.startswith(f"{ADDED}/") and node.collider:
            specs.define(layer, Sdf.Path(ADDED), "Scope")
            spec, (vertices, faces) = specs.define(layer, Sdf.Path(node.path), "Mesh"), triangulate(node.collider.shape)
            specs.set_mesh(spec, vertices / space.metres, faces)
            specs.set_transform(spec, space.to_stage(node.pose))
            spec.SetInfo("displayName", node.name)


def _freeze_transforms(layer: Sdf.Layer) -> None:
    """A bake takes the stage's own animation at its first sample, so it must not play. A camera's may."""
    paths: list[Sdf.Path] = []
    layer.Traverse(Sdf.Path.absoluteRootPath, paths.append)
    for path in paths:
        if path.IsPropertyPath() and (times := layer.ListTimeSamplesForPath(path)):
            attribute = layer.GetAttributeAtPath(path)
            kind = attribute.owner.typeName
            if kind == INSTANCER or (path.name.startswith("xformOp:") and kind != "Camera"):
                attribute.default = layer.QueryTimeSample(path, times[0])
                attribute.ClearInfo("timeSamples")


def _hide_stowed(layer: Sdf.Layer, recording: Recording, fps: float) -> None:
    for unit, ticks in recording.stowed_ticks.items():
        for root in recording.fold.units[unit].roots:
            spec = layer.GetPrimAtPath(recording.fold.cell.tree.nodes[root].path)
            attribute = specs.set_attribute(spec, "visibility", Types.Token, "inherited")
            for tick in (0, *ticks):
                state = "invisible" if recording.is_stowed(unit, tick) else "inherited"
                layer.SetTimeSample(attribute.path, tick * recording.dt * fps, state)


def _matrices(poses: Floats) -> Floats:
    from scipy.spatial.transform import Rotation

    matrices = np.tile(np.eye(4), (len(poses), 1, 1))
    matrices[:, :3, :3] = Rotation.from_quat(poses[:, 3:]).as_matrix().transpose(0, 2, 1)
    matrices[:, 3, :3] = poses[:, :3]
    return matrices


def _write_transforms(spec: Sdf.PrimSpec, local: Floats, first_frame: int) -> None:
    """Translate and orient interpolate as a rigid body does, where samples of a matrix would shrink it."""
    from scipy.spatial.transform import Rotation

    specs.set_transform(spec, Gf.Matrix4d(local[0]))
    changed = np.abs(np.diff(local, axis=0)).max(axis=(1, 2)) > 1e-10
    frames = np.flatnonzero(np.append(changed, False) | np.insert(changed, 0, False))
    if not len(frames):
        return
    scale = Placement(Gf.Matrix4d(local[0]), spec.path).scale
    rotations = local[frames, :3, :3] / np.array(scale or (1, 1, 1))[:, None]
    if scale is None or not np.allclose(rotations @ rotations.transpose(0, 2, 1), np.eye(3), atol=1e-4):
        samples = {"xformOp:transform": (Types.Matrix4d, [Gf.Matrix4d(matrix) for matrix in local[frames]])}
        order = ["xformOp:transform"]
    else:
        turns = Rotation.from_matrix(rotations.transpose(0, 2, 1)).as_quat().tolist()
        samples = {
            "xformOp:translate": (Types.Double3, [Gf.Vec3d(*row) for row in local[frames, 3, :3].tolist()]),
            "xformOp:orient": (Types.Quatd, [Gf.Quatd(w, x, y, z) for x, y, z, w in turns]),
        }
        order = [*samples, *(["xformOp:scale"] if "xformOp:scale" in spec.attributes else [])]
    for name, (type_name, values) in samples.items():
        attribute = specs.set_attribute(spec, name, type_name, values[0])
        for frame, value in zip(frames.tolist(), values, strict=True):
            spec.layer.SetTimeSample(attribute.path, first_frame + frame, value)
    specs.set_attribute(spec, "xformOpOrder", Types.TokenArray, order, uniform=True)
