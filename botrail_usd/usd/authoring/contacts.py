"""Writes the allowed contacts."""

from collections.abc import Iterable, Iterator
from itertools import count

from pxr import Sdf, Usd

from botrail_usd.cell import values
from botrail_usd.cell.devices.base import Carrier
from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.core import schema, specs
from botrail_usd.usd.reading.contacts import CONTACT_SCHEMA, CONTACTS_SCOPE

GROUND = "ground"
_FIRST = "botrail:contact:first"
_SECOND = "botrail:contact:second"


def allow(editor: Editor, a: str | Iterable[str], b: str | Iterable[str]) -> None:
    first, second, with_ground = _sides(editor, "allow_contact", a, b)
    if any(_matching(editor, first, second, with_ground)):
        return
    scope = editor.scope(editor.name_index.root, CONTACTS_SCOPE)
    paths = (scope.AppendChild(f"allowed_{number}") for number in count())
    path = next(path for path in paths if not editor.prim(path))
    spec = editor.define(path, "Scope", CONTACT_SCHEMA, folder_type="Scope")
    specs.set_ours(spec, "contact", first=first, second=second or None, ground=with_ground or None)


def disallow(editor: Editor, a: str | Iterable[str], b: str | Iterable[str]) -> None:
    paths = list(_matching(editor, *_sides(editor, "disallow_contact", a, b)))
    if not paths:
        raise BotrailError(
            f"disallow_contact: no contact is allowed between {a!r} and {b!r}; name both sides as before"
        )
    for path in paths:
        editor.remove(path)


def forget(editor: Editor, removed: Sdf.Path) -> None:
    """Takes a prim that is being removed out of each allowed contact. One that is left with an empty side goes too."""
    for prim in _all(editor):
        sides = [schema.targets(prim, name) for name in (_FIRST, _SECOND)]
        first, second = ([path for path in side if not path.HasPrefix(removed)] for side in sides)
        if [first, second] == sides or prim.GetPath().HasPrefix(removed):
            continue
        if first and (second or schema.value(prim, "botrail:contact:ground")):
            specs.set_ours(editor.spec(prim.GetPath()), "contact", first=first, second=second)
        else:
            editor.remove(prim.GetPath())


def _all(editor: Editor) -> list[Usd.Prim]:
    editor.document.recompose()
    prims = editor.name_index.prims(editor.document.stage)
    return [prim for prim in prims if CONTACT_SCHEMA in schema.applied_schemas(prim)]


def _matching(editor: Editor, first: list[Sdf.Path], second: list[Sdf.Path], with_ground: bool) -> Iterator[Sdf.Path]:
    wanted = {frozenset(first), frozenset(second)}
    for prim in _all(editor):
        sides = {frozenset(schema.targets(prim, name)) for name in (_FIRST, _SECOND)}
        if sides == wanted and bool(schema.value(prim, "botrail:contact:ground")) == with_ground:
            yield prim.GetPath()


def _sides(
    editor: Editor, what: str, a: str | Iterable[str], b: str | Iterable[str]
) -> tuple[list[Sdf.Path], list[Sdf.Path], bool]:
    """The prims of both sides, and whether the second has the ground. The ground goes second wherever it is given."""
    editor.document.recompose()
    first, second = ([_prim_named(editor, what, name) for name in values.names(what, side)] for side in (a, b))
    if not (first and second):
        raise BotrailError(f"{what}: each side must name at least one thing")
    if None in first:
        first, second = second, first
    if None in first:
        raise BotrailError(f"{what}: {GROUND!r} can be on only one side")
    return list(filter(None, first)), list(filter(None, second)), None in second


def _prim_named(editor: Editor, what: str, name: str) -> Sdf.Path | None:
    """None stands for the ground plane."""
    reader = editor.document.reader
    tree = reader.geometry.tree
    if name in tree.index or name in tree.index_by_path:
        return editor.obstacle(name, what)
    known = {}
    links_by_name: dict[str, list[str]] = {}
    for robot in reader.robots.values():
        for link in robot.model.links:
            known[f"{robot.name}/{link.name}"] = link.path
            links_by_name.setdefault(link.name, []).append(link.path)
        known[robot.name] = robot.path
    if name in editor.name_index.paths["device"] and name not in known:
        device = reader.unchecked_cell().devices[name]
        if not (isinstance(device, Carrier) and device.objects):
            raise BotrailError(f"{what}: the {device.noun} {name!r} has no solids of its own; name the obstacles")
        return Sdf.Path(device.path)
    if name in known or name in known.values():
        return Sdf.Path(known.get(name, name))
    if len(links_by_name.get(name, ())) == 1:
        return Sdf.Path(links_by_name[name][0])
    if name == GROUND:
        return None
    names = [*tree.index, *known, *editor.name_index.paths["device"], GROUND]
    raise unknown_name("obstacle, robot, link or device", name, names, what)
