"""Which engines there are, which are installed, and opening one. Nothing here loads an engine until asked to."""

from importlib import import_module, metadata
from typing import NamedTuple

from botrail_usd.engines.interface import Engine
from botrail_usd.errors import BotrailError, unknown_name
from botrail_usd.folding.world import World


class _Entry(NamedTuple):
    class_name: str
    distribution: str
    version_prefix: str
    install: str


# Best first.
_ENGINES = {
    "physx": _Entry("PhysxEngine", "ovphysx", "0.7.", "pip install 'ovphysx>=0.7,<0.8' (the extra botrail-usd[physx])"),
    "bullet": _Entry("BulletEngine", "pybullet", "", "pip install pybullet"),
}


def installed_engines() -> list[str]:
    return [name for name, entry in _ENGINES.items() if _problem(entry) is None]


def choose_engine(name: str) -> str:
    """The engine that `name` means here; `auto` is the best one installed."""
    if name == "auto":
        name = next(iter(installed_engines()), "bullet")
    if name not in _ENGINES:
        raise unknown_name("engine", name, ["auto", *_ENGINES])
    entry = _ENGINES[name]
    if problem := _problem(entry):
        raise BotrailError(f"engine {name!r} cannot run: {problem}. Install it with: {entry.install}")
    return name


def open_engine(name: str, world: World, dt: float, substeps: int | None = None) -> Engine:
    name = choose_engine(name)
    engine_class = getattr(import_module(f"botrail_usd.engines.{name}.engine"), _ENGINES[name].class_name)
    return engine_class(world, dt, substeps)


def _problem(entry: _Entry) -> str | None:
    try:
        version = metadata.version(entry.distribution)
    except metadata.PackageNotFoundError:
        return f"{entry.distribution} is not installed"
    return None if version.startswith(entry.version_prefix) else f"{entry.distribution} {version} is not supported"
