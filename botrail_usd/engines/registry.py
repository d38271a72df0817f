"""Which engines there are, which can run here, and opening one. Nothing here loads an engine until asked to."""

import sys
from collections.abc import Callable
from importlib import import_module, metadata
from typing import TYPE_CHECKING, NamedTuple

from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.extras import install_hint, pip_command

# These load numba, and the doctor has to work without.
if TYPE_CHECKING:
    from botrail_usd.engines.interface import Engine
    from botrail_usd.folding.world import World


class _Entry(NamedTuple):
    class_name: str
    problem: Callable[[], str | None]


def installed_engines() -> list[str]:
    return [name for name, problem in engine_problems().items() if problem is None]


def engine_problems() -> dict[str, str | None]:
    """For each engine, best first, why it cannot run in this process and the cure; None if it can."""
    return {name: entry.problem() for name, entry in _ENGINES.items()}


def choose_engine(name: str) -> str:
    """The engine that `name` means here; `auto` is the best one that can run."""
    if name == "auto":
        name = next(iter(installed_engines()), "bullet")
    if name not in _ENGINES:
        raise unknown_name("engine", name, ["auto", *_ENGINES])
    if problem := _ENGINES[name].problem():
        raise BotrailError(f"engine {name!r} cannot run: {problem}")
    return name


def open_engine(name: str, world: "World", dt: float, substeps: int | None = None) -> "Engine":
    name = choose_engine(name)
    module = import_module(f"botrail_usd.engines.{name}.engine")
    engine_class: Callable[[World, float, int | None], Engine] = getattr(module, _ENGINES[name].class_name)
    try:
        return engine_class(world, dt, substeps)
    except OSError as error:
        raise BotrailError(f"the {name} engine cannot be started ({error}); check the temporary folder") from error


def _inside_isaac_sim() -> bool:
    """Isaac Sim's application module is loaded by its start-up; being installed is not enough."""
    try:
        return sys.modules["omni.kit.app"].get_app() is not None
    except (KeyError, AttributeError, RuntimeError):
        return False


def _isaacsim_problem() -> str | None:
    if not _inside_isaac_sim():
        return (
            "this process is not Isaac Sim. Use its Script Editor, or start isaacsim.SimulationApp first. "
            f"Install it with: {pip_command('isaacsim')}, which needs NVIDIA's package index; "
            "see docs/isaac-sim.md"
        )
    if "omni.physics.tensors" not in sys.modules or "omni.physx" not in sys.modules:
        return "Isaac Sim's PhysX is not loaded. Enable the extension omni.physx.tensors"
    # Isaac Sim 5 has no such module: its views are in omni.physics.tensors.impl.api.
    contact_view = getattr(sys.modules.get("omni.physics.tensors.api"), "RigidContactView", None)
    if not hasattr(contact_view, "get_net_friction_contact_forces"):
        return "this Isaac Sim is older than 6.2, which is too old. Upgrade it, or use engine 'bullet'"
    return None


def _physx_problem() -> str | None:
    if _inside_isaac_sim():
        return "ovphysx must not be loaded inside Isaac Sim, which has its own PhysX. Use engine 'isaacsim'"
    install = f"{install_hint('physx')}, unless Isaac Lab pins an older one here"
    return _package_problem("ovphysx", ("0.6.4.", "0.7."), install)


def _bullet_problem() -> str | None:
    return _package_problem("pybullet", ("",), "pip install pybullet")


def _package_problem(distribution: str, version_prefixes: tuple[str, ...], install: str) -> str | None:
    try:
        version = metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return f"{distribution} is not installed. Install it with: {install}"
    if f"{version}.".startswith(version_prefixes):
        return None
    return f"{distribution} {version} is not supported. Install it with: {install}"


_ENGINES = {
    "isaacsim": _Entry("IsaacSimEngine", _isaacsim_problem),
    "physx": _Entry("PhysxEngine", _physx_problem),
    "bullet": _Entry("BulletEngine", _bullet_problem),
}
