"""Writes programs and motions."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple, TypeVar

from pxr import Sdf

from botrail_usd.cell import terms
from botrail_usd.cell.program_text import to_text
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Pose, compose
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.core import schema, specs
from botrail_usd.usd.core.names import to_identifier

T = TypeVar("T", bound=terms.Term)


class StepFlow(NamedTuple):
    """What a step says besides its actions and its transition. `on_timeout` and `then` are the names of steps."""

    state: str | None = None
    timeout: terms.Amount | None = None
    on_timeout: str | None = None
    then: str | None = None


def program_path(editor: Editor, name: str) -> Sdf.Path:
    """The program's prim, which is made if there is none."""
    return (
        editor.name_index.paths["program"].get(name)
        or editor.define_thing("program", name, "Scope", "BotrailProgramAPI")[0]
    )


def add_step(
    editor: Editor,
    parent: Sdf.Path,
    name: str,
    actions: Sequence[terms.Action],
    transition: terms.Condition | None,
    flow: StepFlow,
) -> Sdf.Path:
    path = _new_child(editor, parent, name)
    texts = [stored_text(editor, path, action) for action in actions]
    waits_for = transition and stored_text(editor, path, transition)
    spec = editor.define(path, "Scope", "BotrailStepAPI")
    specs.set_ours(spec, "step", actions=texts or None, transition=waits_for)
    timeout = None if flow.timeout is None else _stored_amount(editor, path, flow.timeout)
    specs.set_ours(spec, "step", state=flow.state, timeout=timeout, onTimeout=flow.on_timeout, then=flow.then)
    return path


def add_loop(editor: Editor, parent: Sdf.Path, name: str | None, until: terms.Condition | None) -> Sdf.Path:
    path = _new_child(editor, parent, name or _free_name(editor, parent, "loop"))
    text = until and stored_text(editor, path, until)
    specs.set_ours(editor.define(path, "Scope", "BotrailLoopAPI"), "loop", until=text)
    return path


def set_failures(editor: Editor, program: Sdf.Path, mtbf: terms.Amount, mttr: terms.Amount) -> None:
    """Of a mean and its expression, the one that is not given is cleared, in case it was set before."""
    settings: dict[str, object] = {}
    for mean, expression, time in (("mtbf", "timeToFailure", mtbf), ("mttr", "timeToRepair", mttr)):
        given, other, cleared = (expression, mean, 0.0) if isinstance(time, terms.Expr) else (mean, expression, "")
        settings[given] = _stored_amount(editor, program, time) if isinstance(time, terms.Expr) else time
        if schema.authored(editor.prim(program), f"botrail:failures:{other}") is not None:
            settings[other] = cleared
    spec = editor.spec(program)
    specs.apply_schemas(spec, "BotrailFailuresAPI")
    specs.set_ours(spec, "failures", **settings)


def remove_failures(editor: Editor, program: Sdf.Path) -> None:
    specs.remove_schema(editor.spec(program), "BotrailFailuresAPI")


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
    return to_text(_relative_to_cell(editor, path, term))


def _stored_amount(editor: Editor, path: Sdf.Path, amount: terms.Amount) -> str:
    return _relative_to_cell(editor, path, amount).text if isinstance(amount, terms.Expr) else repr(amount)


def _relative_to_cell(editor: Editor, path: Sdf.Path, term: T) -> T:
    """Prim paths become names relative to the cell, so that the text still holds when the cell is referenced."""
    name_index = editor.name_index
    cell = name_index.cell_of(path)
    return terms.renamed(term, lambda _, name: name_index.to_cell(cell, name_index.from_cell(cell, name)))


def motion_robot(editor: Editor, motion: str) -> str | None:
    """The robot that a motion on the stage names."""
    path = editor.name_index.paths["motion"].get(motion)
    named = schema.targets(editor.prim(path), "botrail:motion:robot") if path else []
    return editor.name_index.thing_name(named[0]) if named else None


def add_waypoint(editor: Editor, motion: str, robot: str, tool_pose: Pose, **settings: object) -> None:
    """The prim stands at `tool_pose` even when it has joint values, so that it shows where the tool goes.

    `settings` are the waypoint's properties. None leaves one out. With a `frame` among them, `tool_pose` is in that
    frame, and becomes the prim's own transform.
    """
    path = editor.name_index.paths["motion"].get(motion)
    if path is None:
        path, spec = editor.define_thing("motion", motion, "Scope", "BotrailMotionAPI")
        specs.set_ours(spec, "motion", robot=[editor.name_index.find("robot", robot)])
    waypoint = path.AppendChild(_free_name(editor, path, "waypoint"))
    spec = editor.define(waypoint, "Xform", "BotrailWaypointAPI")
    specs.set_ours(spec, "waypoint", **settings)
    editor.place(waypoint, compose(editor.pose_of(path), tool_pose) if settings.get("frame") else tool_pose)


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
