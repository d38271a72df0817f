"""What each command of a page does."""

from botrail_usd.errors import BotrailError, look_up
from botrail_usd.viewer.content import edits
from botrail_usd.viewer.network.channel import Command
from botrail_usd.viewer.workbench.session import Session

_MOST_SPEED = 100.0


def carry_out(session: Session, command: Command) -> str | None:
    """Returns what to tell the user, if anything."""
    workspace = session.workspace
    player = session.player
    match command.name:
        case "play":
            session.toggle_playing()
        case "seek":
            session.seek(command.number("t"))
        case "speed":
            session.choices.speed = min(max(command.number("speed"), 0.0), _MOST_SPEED)
        case "programs":
            session.choices.programs = _programs(session, command)
            session.bake_again(0.0, playing=False)
        case "physics":
            session.choices.has_physics = command.get("on", bool)
            session.bake_again(0.0, playing=session.choices.has_physics)
        case "live":
            is_live = command.get("on", bool)
            session.bake_again(player.t, playing=is_live, live=is_live)
        case "force":
            player.force(command.get("name", str), command.optional("value", bool))
        case "incident":
            session.go_to_incident(int(command.number("number")))
        case "diagram":
            session.choices.diagram = command.get("program", str)
        case "select":
            session.select(command.optional("path", str), frame=command.get("frame", bool))
        case "frame_all":
            session.viewport.frame_cycle(player.recording)
        case "aids":
            session.viewport.show_aids(command.get("on", bool))
        case "paths":
            session.viewport.show_paths(command.get("on", bool))
        case "camera":
            session.camera.open(session.shown, command.optional("name", str))
        case "record":
            session.camera.record(session.shown, player, command.browser)
        case "cancel_video":
            session.camera.cancel()
        case "pose":
            thing = session.thing(command.get("path", str))
            edits.type_pose(workspace, thing, command.get("field", str), command.get("text", str))
        case "setting":
            thing = session.thing(command.get("path", str))
            edits.change_setting(workspace, thing, command.get("name", str), [*map(str, command.get("parts", list))])
        case "drag_tool":
            session.drag_tool(command.optional("robot", str))
        case "keep_waypoint":
            return _keep_waypoint(session, command.get("motion", str).strip())
        case "layer":
            workspace.choose_layer(command.get("file", str))
        case "undo":
            workspace.undo()
        case "redo":
            workspace.redo()
        case "discard":
            workspace.discard()
        case "dismiss_notes":
            workspace.notes.clear()
        case "save":
            return workspace.save()
        case "download":
            command.browser.send_file("cell.usda", workspace.copy.as_one_layer().encode())
        case unknown:
            raise BotrailError(f"the studio has no command {unknown!r}; load the page again")
    return None


def _programs(session: Session, command: Command) -> list[str] | None:
    names = command.optional("names", list)
    return names and [
        look_up(session.shown.cell.programs, "program", name).name for name in dict.fromkeys(map(str, names))
    ]


def _keep_waypoint(session: Session, motion: str) -> str:
    is_new = motion not in session.shown.cell.motions
    session.keep_waypoint(motion)
    return f"Made the motion {motion}. No step runs it yet." if is_new else f"Added a waypoint to the end of {motion}."
