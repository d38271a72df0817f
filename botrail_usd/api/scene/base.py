"""What every part of `Scene` stands on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from botrail_usd.cell.cell import split_link_name
from botrail_usd.cell.robot import PlacedRobot
from botrail_usd.errors import BotrailError
from botrail_usd.usd.authoring import obstacles
from botrail_usd.usd.authoring.editor import Editor
from botrail_usd.usd.authoring.mounts import MountFrame, device_frame, link_frame
from botrail_usd.usd.core.name_index import Kind
from botrail_usd.usd.reading.programs import only_robot
from botrail_usd.usd.stage.dependencies import SourceFiles
from botrail_usd.usd.stage.document import Document

S = TypeVar("S", bound="SceneBase")


class SceneBase:
    _document: Document

    @contextmanager
    def _editing(self, *, only_programs: bool = False) -> Iterator[Editor]:
        with self._document.editing(only_programs=only_programs):
            yield Editor(self._document)

    def _inputs(self) -> SourceFiles:
        """The files that no output may replace."""
        self._document.recompose()
        return SourceFiles(self._document.stage)

    def _names(self, kind: Kind) -> list[str]:
        return [*self._document.name_index.paths[kind], *self._implied(kind)]

    def _implied(self, kind: Kind) -> dict[str, str]:
        """The path of each device or sensor that PhysX's schemas imply. A cell that cannot be read has none."""
        if kind not in ("device", "sensor") or not self._document.reader.implies_things:
            return {}
        try:
            cell = self._document.reader.cell
        except BotrailError:
            return {}
        paths = {name: thing.path for name, thing in (cell.devices if kind == "device" else cell.sensors).items()}
        return {name: path for name, path in paths.items() if name in cell.implied}

    def _remove(self, kind: Kind, name: str) -> None:
        is_authored = isinstance(name, str) and name in self._document.name_index.paths[kind]
        if not is_authored and (path := self._implied(kind).get(str(name))):
            raise BotrailError(
                f"{path}: it is a {kind} by its PhysX schema; take that off the prim, or use remove_obstacle"
            )
        with self._editing() as editor:
            obstacles.remove(editor, editor.name_index.find(kind, name))

    def _robot(self, name: str | None, where: str) -> PlacedRobot:
        name_index = self._document.name_index
        if name is None:
            return self._document.reader.robot(only_robot(name_index, name_index.root, where))
        return self._document.reader.robot(name_index.thing_name(name_index.find("robot", name, where)))

    def _link(self, name: str, robot: str | None, where: str) -> tuple[PlacedRobot, int]:
        robot, name = split_link_name(self._names("robot"), name, robot)
        placed = self._robot(robot, where)
        return placed, placed.model.link_index(name, where)

    def _mount(self, what: str, device: str | None, robot: str | None = None, link: str | None = None) -> MountFrame:
        """The frame of a device, or of a link, which is by default the robot's tool link; or else the world."""
        if device is not None:
            if robot is not None or link is not None:
                raise BotrailError(f"{what}: it can ride a device (mount) or a link (robot, link), not both")
            return device_frame(Editor(self._document), device, what)
        if link is not None:
            return link_frame(*self._link(link, robot, what))
        placed = None if robot is None else self._robot(robot, what)
        return link_frame(placed, placed.model.tool_link) if placed else MountFrame()


def with_document(scene: S, document: Document) -> S:
    """Gives a scene that was made with `__new__` its stage. It is no part of the public API."""
    scene._document = document  # noqa: SLF001
    return scene


def document_of(scene: SceneBase) -> Document:
    """What is behind a `Scene`, for the toolkit's own packages. It is no part of the public API."""
    document = scene._document  # noqa: SLF001
    document.share()
    return document
