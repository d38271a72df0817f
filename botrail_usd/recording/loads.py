"""Each joint's peak load, against what its servo can give."""

from typing import TypedDict

from botrail_usd.errors import BotrailError
from botrail_usd.recording.recording import Recording


class JointLoad(TypedDict):
    """The greatest loads on one joint during a physics bake.

    Attributes:
        joint: The joint's name.
        peak: The greatest effort that the servo gave, in N·m, or N for a prismatic joint.
        cap: The most that the servo can give, in the same unit.
        utilization: `peak` divided by `cap`.
        time: When `peak` was reached, in seconds.
        capped_s: How many seconds the servo spent at its cap.
        peak_force: The greatest force through the joint in any direction, in N, which its bearing must stand.
        peak_torque: The greatest torque through the joint about any axis, in N·m. Both peaks are NaN for a joint
            of a closed loop.
    """

    joint: str
    peak: float
    cap: float
    utilization: float
    time: float
    capped_s: float
    peak_force: float
    peak_torque: float


def joint_loads(recording: Recording, robot: str) -> list[JointLoad]:
    if not recording.has_loads:
        raise BotrailError("joint_loads: this bake recorded none; bake with physics=Physics(record_loads=True)")
    if robot not in recording.servos:
        raise BotrailError(
            f"joint_loads: robot {robot!r} followed its plan and was not simulated; "
            "use Physics(world=True) or set_robot_physics()"
        )
    log = recording.servos[robot]
    return [
        JointLoad(
            joint=name,
            peak=float(log.peak_effort[index]),
            cap=float(log.caps[index]),
            utilization=float(log.peak_effort[index] / log.caps[index]),
            time=float(log.peak_effort_tick[index] * recording.dt),
            capped_s=float(log.capped_ticks[index] * recording.dt),
            peak_force=float(log.peak_force[index]),
            peak_torque=float(log.peak_torque[index]),
        )
        for index, name in enumerate(recording.fold.cell.robots[robot].model.joint_names)
    ]
