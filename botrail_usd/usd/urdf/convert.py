"""A URDF or xacro file as a USD layer."""

from collections.abc import Collection, Mapping

from pxr import Sdf

from botrail_usd.errors import unknown_name
from botrail_usd.files import PathLike, existing_file
from botrail_usd.usd.urdf.elements import Element, parse_elements, read_text
from botrail_usd.usd.urdf.expand import expand_xacro
from botrail_usd.usd.urdf.parse import parse_urdf
from botrail_usd.usd.urdf.resolve import load_meshes
from botrail_usd.usd.urdf.write import write_robot

# The links whose collision meshes stay concave: all, none, or those with these names.
Concave = bool | Collection[str]


def convert_urdf(path: PathLike, concave: Concave = False) -> Sdf.Layer:
    """An anonymous layer in metres, Z up. Its default prim holds the whole robot, meshes included."""
    file = existing_file(path)
    if file.suffix.lower() == ".xacro":
        return convert_xacro(file, None, concave)
    return _convert(parse_elements(file, read_text(file)), concave)


def convert_xacro(path: PathLike, mappings: Mapping[str, object] | None = None, concave: Concave = False) -> Sdf.Layer:
    file = existing_file(path)
    return _convert(parse_elements(file, expand_xacro(file, mappings), expanded=True), concave)


def _convert(top: Element, concave: Concave) -> Sdf.Layer:
    robot = parse_urdf(top)
    links = [link.name for link in robot.links]
    if isinstance(concave, bool):
        concave = links if concave else ()
    for name in concave:
        if name not in links:
            raise unknown_name("link", name, links, f"{top.file}: concave")
    return write_robot(robot, load_meshes(robot), concave)
