"""The documents that are derived from the stage."""

from botrail_usd.api.scene.base import SceneBase
from botrail_usd.cell import values
from botrail_usd.checks.findings import CheckReport
from botrail_usd.checks.requirement import Requirement
from botrail_usd.equipment.bom import BomLine, bill_of_materials
from botrail_usd.equipment.io_list import IoPoint, JobRow, io_list, job_list
from botrail_usd.equipment.requirements import EquipmentReview
from botrail_usd.files import PathLike
from botrail_usd.folding.build_units import fold_units
from botrail_usd.reports.check import check_stage
from botrail_usd.tables.sheets import Sheet


class Documents(SceneBase):
    """These documents are derived from the stage alone, with no bake."""

    def check(self) -> CheckReport:
        """Checks the whole stage without baking it, and returns a report of every problem found.

        The report has `ok`, `findings` and `to_markdown()`. Its `requirements` are the rows of `requirements()`.
        """
        self._document.recompose()
        return check_stage(self._document.stage)

    def bom(self) -> Sheet[BomLine]:
        """Returns the bill of materials, in which like parts are merged into one line and counted.

        A line has `category`, `manufacturer`, `model`, `description`, `qty`, `catalog_id`, `revision` and `specs`. It
        also has the `names` of the things that it counts, and the hardest `requirements` on any of them. Its `kind`
        is `equipment`, `carrier`, `workpiece` or `viewpoint`.
        """
        return bill_of_materials(self._review())

    def export_bom(self, path: PathLike) -> None:
        """Writes the bill of materials, `bom()`, to a file.

        Args:
            path: The file to write, whose suffix sets the format: `.csv`, `.json` or `.md`.
        """
        self.bom().save(path)

    def requirements(self) -> Sheet[Requirement]:
        """Returns a table of what the cell demands of its robots, belts, axes, vehicles, beams and cameras.

        Each row compares one demand, such as a payload, with the spec that `set_part` stated for that equipment.
        """
        return Sheet("Requirements", Requirement.__annotations__, self._review().requirements)

    def io_list(self, *, every_port: bool = False) -> Sheet[IoPoint]:
        """Returns the I/O list: the inputs and outputs that a PLC would need to run the cell.

        Sensors and axis stops are inputs, and commands are outputs. A row has `name`, `direction`, `type` (`DI`, `DO`,
        `AO`, or `M` for an internal signal), `equipment`, `description`, and the `steps` that use the point. It
        also has the point's Modbus `table` and `address`, the `iec` form of that address, and its `data_type`.

        Args:
            every_port: Whether to list all that `serve` offers, by address. That adds the ports that no step uses,
                and those that only a PLC needs.
        """
        return io_list(self._document.reader.cell, every_port=values.flag("io_list: every_port", every_port))

    def job_list(self) -> Sheet[JobRow]:
        """Returns each robot's jobs: the motions and other actions that a PLC can start by their `number`."""
        return job_list(self._document.reader.cell)

    def export_io_list(self, path: PathLike, *, every_port: bool = False) -> None:
        """Writes the I/O list, `io_list()`, to a file.

        Args:
            path: The file to write, whose suffix sets the format: `.csv`, `.json` or `.md`.
            every_port: Whether to list all that `serve` offers, as in `io_list`.
        """
        self.io_list(every_port=every_port).save(path)

    def _review(self) -> EquipmentReview:
        reader = self._document.reader
        return EquipmentReview(fold_units(reader.cell), reader.parts)
