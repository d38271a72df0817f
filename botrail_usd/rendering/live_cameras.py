"""What the cameras of a running cell see."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from botrail_usd.cell.cameras import Camera
from botrail_usd.errors import look_up
from botrail_usd.folding.riding import WORLD
from botrail_usd.folding.units import Fold
from botrail_usd.geometry.transforms import Ints, Pose, compose, relative
from botrail_usd.rendering.render import Renderer, checked_size
from botrail_usd.sequencer.world.world_state import WorldState
from botrail_usd.usd.baked.render_meshes import read_render_meshes
from botrail_usd.usd.stage.stage_copy import StageCopy


@dataclass(frozen=True, eq=False)
class CameraImage:
    """What a camera sees at one time. Row 0 is the top of the picture.

    `depth` and `bodies` are of the nearest surface at each pixel's centre, also of one that can be seen through.

    Attributes:
        rgb: (height, width, 3): the sRGB colours, from 0 to 255.
        depth: (height, width): the distance along the camera's axis in metres, or infinity where nothing is seen.
        bodies: (height, width): the body's index in `body_names`, or -1 where nothing is seen.
    """

    rgb: NDArray[np.uint8]
    depth: NDArray[np.float32]
    bodies: NDArray[np.int32]


class LiveCameras:
    """Draws a running world. The meshes are read at the first picture, and again after a structural edit."""

    def __init__(self, source: StageCopy) -> None:
        self._source = source
        self._fold: Fold | None = None
        self._renderer: Renderer | None = None

    def image(self, world: WorldState, rows: Ints, name: str, resolution: tuple[int, int] | None) -> CameraImage:
        """`rows` has the body of each row of `body_names`."""
        camera = look_up(world.cell.cameras, "camera", name)
        size = checked_size("the picture's resolution", camera.resolution if resolution is None else resolution)
        renderer = self._renderer_of(world.fold)
        view = (world.frames.poses, world.stowed_units(), camera, _pose_now(world, camera), size)
        depth, bodies = renderer.nearest_surfaces(*view)
        # The last entry is for -1, where no body is seen.
        row_of_body = np.full(len(world.fold.body_names) + 1, -1, dtype=np.int32)
        row_of_body[rows] = np.arange(len(rows))
        return CameraImage(renderer.render(*view), depth, row_of_body[bodies])

    def _renderer_of(self, fold: Fold) -> Renderer:
        if self._renderer is None or fold is not self._fold:
            self._renderer = Renderer(read_render_meshes(self._source, fold))
            self._fold = fold
        return self._renderer


def _pose_now(world: WorldState, camera: Camera) -> Pose:
    frame = world.riding.frame_at(camera.path)
    if frame == WORLD:
        return camera.pose
    return compose(world.frames.pose(frame), relative(world.start_poses[frame], camera.pose))
