"""Writes programs and motions."""

from collections.abc import Sequence
from itertools import count

from pxr import Sdf

from botrail_usd.cell import terms
from botrail_usd.cell.program_text import to_text
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Pose
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.core import schema, specs
from botrail_usd.usd.core.names import to_identifier


def program_path(editor: Editor, name: str) -> Sdf.Path:
    """The program's prim, which is made if there is none."""
    return (
        editor.name_index.paths["program"].get(name)
        or editor.define_thing("program", name, "Scope", "BotrailProgramAPI")[0]
    )


def add_step(
    editor: Editor, parent: Sdf.Path, name: str, actions: Sequence[terms.Action], transition: terms.Condition | None
) -> Sdf.Path:
    path = _new_child(editor, parent, name)
    texts = [stored_text(editor, path, action) for action in actions]
    waits_for = transition and stored_text(editor, path, transition)
    specs.set_ours(editor.define(path, "Scope", "BotrailStepAPI"), "step", actions=texts or None, transition=waits_for)
    return path


def add_repeat(editor: Editor, parent: Sdf.Path, name: str | None, times: int) -> Sdf.Path:
    path = _new_child(editor, parent, name or _free_name(editor, parent, "repeat"))
    specs.set_ours(editor.define(path, "Scope", "BotrailRepeatAPI"), "repeat", times=times)
    return path


def add_branch(editor: Editor, selection: Sdf.Path, condition: terms.Condition) -> Sdf.Path:
    if editor.type_of(selection.AppendChild("otherwise")) is not None:
        raise BotrailError(f"{selection}: a branch after otherwise() could never be taken")
    name = "otherwise" if isinstance(condition, terms.Otherwise) else _free_name(editor, selection, "when")
    path = _new_child(editor, selection, name)
    text = stored_text(editor, path, condition)
    specs.set_ours(editor.define(path, "Scope", "BotrailBranchAPI"), "branch", condition=text)
    return path


def stored_text(editor: Editor, path: Sdf.Path, term: terms.Term) -> str:
    """Prim paths become names relative to the cell, so that the text still holds when the cell is referenced."""
    name_index = editor.name_index
    cell = name_index.cell_of(path)
    return to_text(terms.renamed(term, lambda _, name: name_index.to_cell(cell, name_index.from_cell(cell, name))))


def motion_robot(editor: Editor, motion: str) -> str | None:
    """The robot that a motion on the stage names."""
    path = editor.name_index.paths["motion"].get(motion)
    named = schema.targets(editor.prim(path), "botrail:motion:robot") if path else []
    return editor.name_index.thing_name(named[0]) if named else None


def add_waypoint(editor: Editor, motion: str, robot: str, tool_pose: Pose, **settings: object) -> None:
    """The prim stands at `tool_pose` even when it has joint values, so that it shows where the tool goes.

    `settings` are the waypoint's properties. None leaves one out.
    """
    path = editor.name_index.paths["motion"].get(motion)
    if path is None:
        path, spec = editor.define_thing("motion", motion, "Scope", "BotrailMotionAPI")
        specs.set_ours(spec, "motion", robot=[editor.name_index.find("robot", robot)])
    waypoint = path.AppendChild(_free_name(editor, path, "waypoint"))
    spec = editor.define(waypoint, "Xform", "BotrailWaypointAPI")
    specs.set_ours(spec, "waypoint", **settings)
    editor.place(waypoint, tool_pose)


def _new_child(editor: Editor, parent: Sdf.Path, name: str) -> Sdf.Path:
    path = parent.AppendChild(to_identifier(name))
    if editor.type_of(parent) is None:
        raise BotrailError(f"{parent} has been removed, so {name!r} cannot be added to it")
    if editor.type_of(path) is not None:
        raise BotrailError(f"{parent} has a step named {name!r} already; choose another name")
    return path


def _free_name(editor: Editor, parent: Sdf.Path, stem: str) -> str:
    names = (f"{stem}_{number}" for number in count())
    return next(name for name in names if editor.type_of(parent.AppendChild(name)) is None)
