"""Writes a recording as time samples on a flattened copy of its stage."""

import math

import numpy as np
from pxr import Gf, Sdf, Usd

from botrail_usd.folding.additions import ADDED
from botrail_usd.folding.plan import PhysicsPlan
from botrail_usd.geometry.meshes import triangulate
from botrail_usd.geometry.transforms import Floats, Ints
from botrail_usd.recording.recording import Recording
from botrail_usd.usd.baked.bake_metadata import BakeMetadataWriter
from botrail_usd.usd.baked.framing import frame_and_light
from botrail_usd.usd.baked.shifts import no_shift, prim_shifts
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.specs import Types
from botrail_usd.usd.core.units import Placement, StageSpace
from botrail_usd.usd.reading.instancers import INSTANCER, make_plain
from botrail_usd.usd.stage.stage_copy import StageCopy, flattened


def animation_layer(
    source: StageCopy, recording: Recording, fps: float, window: tuple[float, float], plan: PhysicsPlan | None
) -> Sdf.Layer:
    """A time code is seconds times `fps`, whatever the `window` of seconds that the layer covers."""
    stage = source.opened()
    _draw_additions(stage, recording)
    first_frame, last_frame = math.floor(window[0] * fps + 1e-9), math.ceil(window[1] * fps - 1e-9)
    shifts = prim_shifts(stage, recording, fps, first_frame, last_frame)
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
            ancestors = path.GetParentPath().GetAncestorsRange()
            above = next((shifts[each] for each in ancestors if each in shifts), no_shift(first_frame))
            frames = np.union1d(shift.frames, above.frames)
            world = np.array(space.stage_matrix(prim)) @ shift.at(frames)
            parent = np.array(space.stage_matrix(prim.GetParent())) @ above.at(frames)
            _write_transforms(layer.GetPrimAtPath(path), world @ np.linalg.inv(parent), frames)
        _hide_stowed(layer, recording, fps)
        BakeMetadataWriter(layer, recording, fps).write(plan)
        frame_and_light(layer, stage, recording)
    layer.startTimeCode, layer.endTimeCode = first_frame, last_frame
    layer.timeCodesPerSecond = layer.framesPerSecond = fps
    return layer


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


def _write_transforms(spec: Sdf.PrimSpec, local: Floats, frames: Ints) -> None:
    """Translate and orient interpolate as a rigid body does, where samples of a matrix would shrink it."""
    from scipy.spatial.transform import Rotation

    specs.set_transform(spec, Gf.Matrix4d(local[0]))
    changed = np.abs(np.diff(local, axis=0)).max(axis=(1, 2)) > 1e-10
    kept = np.flatnonzero(np.append(changed, False) | np.insert(changed, 0, False))
    if not len(kept):
        return
    scale = Placement(Gf.Matrix4d(local[0]), spec.path).scale
    rotations = local[kept, :3, :3] / np.array(scale or (1, 1, 1))[:, None]
    if scale is None or not np.allclose(rotations @ rotations.transpose(0, 2, 1), np.eye(3), atol=1e-4):
        samples = {"xformOp:transform": (Types.Matrix4d, [Gf.Matrix4d(matrix) for matrix in local[kept]])}
        order = ["xformOp:transform"]
    else:
        turns = Rotation.from_matrix(rotations.transpose(0, 2, 1)).as_quat().tolist()
        samples = {
            "xformOp:translate": (Types.Double3, [Gf.Vec3d(*row) for row in local[kept, 3, :3].tolist()]),
            "xformOp:orient": (Types.Quatd, [Gf.Quatd(w, x, y, z) for x, y, z, w in turns]),
        }
        order = [*samples, *(["xformOp:scale"] if "xformOp:scale" in spec.attributes else [])]
    for name, (type_name, values) in samples.items():
        attribute = specs.set_attribute(spec, name, type_name, values[0])
        for frame, value in zip(frames[kept].tolist(), values, strict=True):
            spec.layer.SetTimeSample(attribute.path, frame, value)
    specs.set_attribute(spec, "xformOpOrder", Types.TokenArray, order, uniform=True)
