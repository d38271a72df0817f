"""The physics backends of Isaac Lab."""

from typing import Any


def physics_cfg(backend: str) -> Any:
    """`ovphysx` is PhysX with no Isaac Sim, `isaacsim` is Isaac Sim's own, and `newton` is Newton's MuJoCo solver."""
    if backend == "ovphysx":
        from isaaclab_ov.physics import OvPhysxCfg

        return OvPhysxCfg()
    if backend == "isaacsim":
        from isaaclab_physx.physics import PhysxCfg

        return PhysxCfg()
    if backend == "newton":
        from isaaclab_newton.physics import NewtonCfg

        return NewtonCfg()
    raise ValueError(f"the physics backend must be ovphysx, isaacsim or newton, not {backend!r}")
