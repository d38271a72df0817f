"""A URDF file as a USD layer."""

from pxr import Sdf

from botrail_usd.files import PathLike, existing_file
from botrail_usd.usd.urdf.parse import parse_urdf
from botrail_usd.usd.urdf.resolve import load_meshes
from botrail_usd.usd.urdf.write import write_robot


def convert_urdf(path: PathLike) -> Sdf.Layer:
    """An anonymous layer in metres, Z up. Its default prim holds the whole robot, meshes included."""
    robot = parse_urdf(existing_file(path))
    return write_robot(robot, load_meshes(robot))
