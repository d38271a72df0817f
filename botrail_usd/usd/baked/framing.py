"""A camera and lights for a baked layer."""

from itertools import product

import numpy as np
from pxr import Gf, Sdf, Usd, UsdLux

from botrail_usd.cell.cameras import looking_at
from botrail_usd.cell.indices import as_unit, numbered
from botrail_usd.geometry.meshes import bounds
from botrail_usd.geometry.transforms import Floats, invert, rotate
from botrail_usd.recording.recording import Recording
from botrail_usd.usd.baked.bake_metadata import ROOT
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.name_index import walk
from botrail_usd.usd.core.specs import Types
from botrail_usd.usd.core.units import StageSpace

_FROM = np.array([0.6, -0.6, 0.28**0.5])
_MARGIN = 1.15
_FOCAL_LENGTH, _APERTURES = 30.0, (36.0, 24.0)
# A shape wider than this, in metres, is a ground plane, which would leave the cell a speck.
_BOUNDLESS = 500.0


def frame_and_light(layer: Sdf.Layer, stage: Usd.Stage, recording: Recording) -> None:
    """The layer's primary camera frames all that there is and all that moves. A stage's own lights are left alone."""
    space, points = StageSpace(stage), _extremes(recording)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    # The least distance at which every point is in the picture.
    x, y, towards = rotate(invert(looking_at("", _FROM, np.zeros(3))), points - centre).T
    needed = towards + 2 * _FOCAL_LENGTH * np.maximum(np.abs(x) / _APERTURES[0], np.abs(y) / _APERTURES[1])
    distance = max(float(needed.max()) * _MARGIN, 0.5)
    camera = specs.define(layer, ROOT.AppendChild("Camera"), "Camera")
    specs.set_transform(camera, space.to_stage(looking_at("", centre + _FROM * distance, centre)))
    optics = {"focalLength": _FOCAL_LENGTH, "horizontalAperture": _APERTURES[0], "verticalAperture": _APERTURES[1]}
    for name, value in (optics | {"focusDistance": distance / space.metres}).items():
        specs.set_attribute(camera, name, Types.Float, value)
    specs.set_attribute(camera, "clippingRange", Types.Float2, Gf.Vec2f(0.01, 100.0) * distance / space.metres)
    # Plain usdview opens through the camera of this name.
    specs.define(layer, ROOT.AppendChild("main_cam"), "Camera").referenceList.Prepend(
        Sdf.Reference(primPath=camera.path)
    )
    if any(prim.HasAPI(UsdLux.LightAPI) and not prim.GetPath().HasPrefix(ROOT) for prim in walk(stage.GetPseudoRoot())):
        return
    lights = specs.define(layer, ROOT.AppendChild("Lights"), "Scope").path
    sun = specs.define(layer, lights.AppendChild("Sun"), "DistantLight")
    specs.set_transform(sun, space.to_stage(looking_at("", np.array([0.3, -0.6, 1.0]), np.zeros(3))))
    specs.set_attribute(sun, "inputs:intensity", Types.Float, 0.9)
    specs.set_attribute(sun, "inputs:normalize", Types.Bool, True)


def _extremes(recording: Recording) -> Floats:
    """Parts in a magazine are out of sight, and a floor may run out of the picture."""
    fold, points = recording.fold, []
    for index, unit in numbered(as_unit, fold.units):
        unframed = recording.is_stowed(index, 0) or unit.bolted == "walkable"
        for node in () if unframed else (fold.cell.tree.nodes[member] for member in unit.members):
            low, high = bounds([node.collider] if node.collider else [], node.pose)
            points += (
                list(np.array(list(product(*zip(low, high, strict=True))))) if (high - low).max() < _BOUNDLESS else []
            )
        if unit.mount is not None:
            points += list(recording.tracks.samples(index)[1][::20, :3])
    for name in fold.cell.robots:
        for time in np.linspace(*recording.posed_seconds, 12) / recording.dt:
            points += list(recording.link_poses(name, time)[:, :3])
    return np.array(points or [np.zeros(3)])
