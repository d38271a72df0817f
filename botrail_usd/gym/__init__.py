"""A cell as a Gymnasium environment, and its scripted cycles as demonstrations. It needs the extra `gym`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from botrail_usd.errors import BotrailError
from botrail_usd.extras import install_hint

if TYPE_CHECKING:
    from botrail_usd.gym.demonstrations import record_demonstrations
    from botrail_usd.gym.env import CellEnv
    from botrail_usd.gym.rewards import EnvStep, default_reward
    from botrail_usd.gym.vector_env import CellVectorEnv

__all__ = ["CellEnv", "CellVectorEnv", "EnvStep", "default_reward", "record_demonstrations"]

_HOMES = {
    "CellEnv": "env",
    "CellVectorEnv": "vector_env",
    "EnvStep": "rewards",
    "default_reward": "rewards",
    "record_demonstrations": "demonstrations",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'botrail_usd.gym' has no attribute {name!r}")
    try:
        return getattr(import_module(f"botrail_usd.gym.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in ("gymnasium", "h5py"):
            raise
        raise BotrailError(f"bt.gym.{name} needs {package}. Install it with: {install_hint('gym')}") from None


def __dir__() -> list[str]:
    return __all__
