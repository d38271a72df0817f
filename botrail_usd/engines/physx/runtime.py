"""Sets a process up for ovphysx, in the way of the version that is installed."""

import threading
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib import metadata
from typing import Any


@cache
def is_old_ovphysx() -> bool:
    """Whether this is ovphysx 0.6, which Isaac Lab pins. It simulates one stage in a process."""
    return metadata.version("ovphysx").startswith("0.6.")


class _GlobalSettings:
    """The settings that ovphysx has only for the whole process. The first world sets them; the last restores them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._worlds = 0
        self._saved: dict[int, object] = {}

    def __enter__(self) -> None:
        import ovphysx
        from ovphysx.types import GlobalConfigKey

        wanted = {
            GlobalConfigKey.DEFAULT_LOG_OUTPUT: False,
            GlobalConfigKey.NUM_THREADS: 0,
            GlobalConfigKey.COLLISION_CYLINDER_CUSTOM_GEOMETRY: True,
        }
        with self._lock:
            if self._worlds == 0:
                self._saved = {key: ovphysx.get_global_config(key) for key in wanted}
                for key, value in wanted.items():
                    ovphysx.set_global_config(key, value)
            self._worlds += 1

    def __exit__(self, *_: object) -> None:
        import ovphysx

        with self._lock:
            self._worlds -= 1
            if self._worlds == 0:
                for key, value in self._saved.items():
                    ovphysx.set_global_config(key, value)


_GLOBAL_SETTINGS = _GlobalSettings()


def global_settings() -> AbstractContextManager[None]:
    """To be held while a world is open. ovphysx 0.6 takes its settings once, in `start_runtime`."""
    return nullcontext() if is_old_ovphysx() else _GLOBAL_SETTINGS


@cache
def start_runtime() -> Any:
    """Sets up the process. The idle instance that it returns keeps the runtime loaded between worlds."""
    import ovphysx
    import ovstage
    import warp

    with warp.ScopedLogLevel(warp.LOG_ERROR):
        warp.init()
    # ovphysx cannot undo this.
    if not ovphysx.PhysX.get_cpu_mode():
        ovphysx.PhysX.set_cpu_mode(True)
    if is_old_ovphysx():
        ovphysx.enable_default_log_output(False)
        ovstage.population.register_usd_schemas([str(ovphysx.codeless_schema_root())])
        return ovphysx.PhysX(config=ovphysx.PhysXConfig(num_threads=0, collision_cylinder_custom_geometry=True))
    # Importing the schemas' package would register them with the wrong USD.
    schemas = metadata.distribution("physx-usd-schemas")
    families = ("PhysxSchema", "OmniUsdPhysicsDeformableSchema")
    ovstage.population.register_usd_schemas(
        [str(schemas.locate_file(f"physx_usd_schemas/{family}/resources")) for family in families]
    )
    return ovphysx.PhysX()
