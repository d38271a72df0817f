"""What `scene.calibrate_robot` gives back."""

from dataclasses import dataclass

from botrail_usd.tables import markdown


@dataclass(frozen=True)
class Calibration:
    """The accelerations that were fitted and stored, and how well they meet the measured times.

    Attributes:
        accelerations: The new limit of each joint that was fitted, in rad/s² or m/s².
        measured: The seconds that each motion really takes.
        residuals: For each motion, the seconds that it now takes here, less the measured ones.
        unmeasured: The joints whose limit bound none of the motions. They were only scaled along with the others.
    """

    accelerations: dict[str, float]
    measured: dict[str, float]
    residuals: dict[str, float]
    unmeasured: list[str]

    def __str__(self) -> str:
        times = (
            (name, f"{seconds:.4f}", f"{seconds + self.residuals[name]:.4f}", f"{self.residuals[name]:+.4f}")
            for name, seconds in self.measured.items()
        )
        joints = (
            (name, f"{limit:.4g}", "scaled along" if name in self.unmeasured else "measured")
            for name, limit in self.accelerations.items()
        )
        first = markdown.table(("motion", "measured s", "fitted s", "residual s"), times)
        return f"{first}\n{markdown.table(('joint', 'acceleration', 'basis'), joints)}"
