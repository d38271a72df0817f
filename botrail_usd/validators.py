"""UsdValidation imports this module when it first needs our validator; see schemas/validators."""

from botrail_usd.reports.check import check_stage
from botrail_usd.usd.validation import register_validator

register_validator(f"{__name__}:CellValidator", check_stage)
