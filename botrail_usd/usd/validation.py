"""Offers a check to UsdValidation, whose registry takes Python validators from USD 26 on."""

from collections.abc import Callable

from pxr import Sdf, Usd, UsdValidation

from botrail_usd.checks.findings import CheckReport, Finding, as_error
from botrail_usd.usd.core.name_index import walk
from botrail_usd.usd.core.schema import applied_schemas


def register_validator(name: str, check: Callable[[Usd.Stage], CheckReport]) -> None:
    """`name` is as the plugin in schemas/validators declares it. A stage without our schemas is passed over."""

    def validate(stage: Usd.Stage, _time_range: object = None) -> list[UsdValidation.ValidationError]:
        ours = any(s.startswith("Botrail") for prim in walk(stage.GetPseudoRoot()) for s in applied_schemas(prim))
        return [_as_validation_error(stage, finding) for finding in check(stage).findings] if ours else []

    UsdValidation.ValidationRegistry().RegisterPluginStageValidator(name, validate)


def _as_validation_error(stage: Usd.Stage, finding: Finding) -> UsdValidation.ValidationError:
    kinds = UsdValidation.ValidationErrorType
    return UsdValidation.ValidationError(
        finding.code.title().replace("-", ""),
        kinds.Error if finding.severity == "error" else kinds.Warn,
        [UsdValidation.ValidationErrorSite(stage, Sdf.Path(finding.prim))],
        str(as_error(finding)),
    )
