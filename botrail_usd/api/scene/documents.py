"""The documents that are derived from the stage."""

from botrail_usd.api.scene.base import SceneBase
from botrail_usd.checks.findings import CheckReport
from botrail_usd.checks.requirement import Requirement
from botrail_usd.equipment.bom import BomLine, bill_of_materials
from botrail_usd.equipment.io_list import IoPoint, io_list
from botrail_usd.equipment.requirements import EquipmentReview
from botrail_usd.files import PathLike
from botrail_usd.folding.build_units import fold_units
from botrail_usd.reports.check import check_stage
from botrail_usd.tables.sheets import Sheet


class Documents(SceneBase):
    """None of these bakes."""

    def check(self) -> CheckReport:
        """Everything that is wrong with the stage, at once: `ok`, `findings` and `to_markdown()`.

        Its `requirements` are the rows of `requirements()`, each `ok`, `spec_short` or `spec_unknown`.
        """
        self._document.recompose()
        return check_stage(self._document.stage)

    def bom(self) -> Sheet[BomLine]:
        """The bill of materials, with like parts merged and counted.

        A line has `category`, `manufacturer`, `model`, `description`, `qty`, `catalog_id`, `revision`, `specs`, the
        hardest `requirements` of any of its things, and their `names`.
        """
        return bill_of_materials(self._review())

    def export_bom(self, path: PathLike) -> None:
        """Writes `bom()` as `.csv`, `.json` or `.md`."""
        self.bom().save(path)

    def requirements(self) -> Sheet[Requirement]:
        """What the cell asks of its robots, belts, axes, vehicles, beams and cameras.

        In a row, the spec `key` of the thing `name` must be `op` (`>=` or `<=`) `required`, for the reason `basis`.
        `stated` is what its part says, and `status` is `ok`, `spec_short` or `spec_unknown`.
        """
        return Sheet("Requirements", Requirement.__annotations__, self._review().requirements)

    def io_list(self) -> Sheet[IoPoint]:
        """Every sensor and axis stop as an input, and every command as an output.

        A row has `name`, `direction`, `type` (`DI`, `DO`, `AO`, or `M` for an internal signal), `equipment`,
        `description`, and the `steps` that use it.
        """
        return io_list(self._document.reader.cell)

    def export_io_list(self, path: PathLike) -> None:
        """Writes `io_list()` as `.csv`, `.json` or `.md`."""
        self.io_list().save(path)

    def _review(self) -> EquipmentReview:
        reader = self._document.reader
        return EquipmentReview(fold_units(reader.cell), reader.parts)
