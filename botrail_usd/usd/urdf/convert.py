"""A URDF or xacro file as a USD layer."""

from collections.abc import Mapping

from pxr import Sdf

from botrail_usd.files import PathLike, existing_file
from botrail_usd.usd.urdf.elements import Element, parse_elements, read_text
from botrail_usd.usd.urdf.expand import expand_xacro
from botrail_usd.usd.urdf.parse import parse_urdf
from botrail_usd.usd.urdf.resolve import load_meshes
from botrail_usd.usd.urdf.write import write_robot


def convert_urdf(path: PathLike) -> Sdf.Layer:
    """An anonymous layer in metres, Z up. Its default prim holds the whole robot, meshes included."""
    file = existing_file(path)
    if file.suffix.lower() == ".xacro":
        return convert_xacro(file)
    return _convert(parse_elements(file, read_text(file)))


def convert_xacro(path: PathLike, mappings: Mapping[str, object] | None = None) -> Sdf.Layer:
    file = existing_file(path)
    return _convert(parse_elements(file, expand_xacro(file, mappings), expanded=True))


def _convert(top: Element) -> Sdf.Layer:
    robot = parse_urdf(top)
    return write_robot(robot, load_meshes(robot))
