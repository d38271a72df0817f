"""Plugins by name, from the entry points of what is installed."""

from collections.abc import Callable, Iterable
from importlib.metadata import entry_points
from typing import Any

from botrail_usd.api.plugins.plugin import Plugin
from botrail_usd.errors import BotrailError, PluginError, unknown_name

GROUP = "botrail_usd.plugins"

PluginChoice = Iterable[Plugin | str] | Plugin | None
BatchPlugins = Iterable[type[Plugin] | str] | type[Plugin] | Callable[[int], PluginChoice] | None


def load_plugins(chosen: PluginChoice) -> list[tuple[str, Plugin]]:
    """Each plugin with what messages call it: its registered name, or else its class's."""
    items = _in_order(chosen)
    loaded = []
    for index, item in enumerate(items):
        if not isinstance(item, Plugin | str):
            raise BotrailError(f"each of plugins must be an instance of a Plugin or a registered name, not {item!r}")
        name = item if isinstance(item, str) else type(item).__name__
        if any(other is item or (isinstance(other, str) and other == item) for other in items[:index]):
            raise BotrailError(f"plugin {name!r} is listed twice")
        loaded.append((name, _registered(item) if isinstance(item, str) else item))
    return loaded


def plugins_of_copies(chosen: BatchPlugins, count: int) -> list[PluginChoice]:
    """The plugins of each copy of a batch. No two copies share an instance, since it would mix their states."""
    if chosen is None:
        return [None] * count
    if callable(chosen) and not isinstance(chosen, type):
        lists = [_in_order(chosen(index)) for index in range(count)]
    else:
        kinds = _in_order(chosen)
        lists = [[_made(kind) for kind in kinds] for _ in range(count)]
    first_copy: dict[int, int] = {}
    for index, items in enumerate(lists):
        for item in items:
            if isinstance(item, Plugin) and first_copy.setdefault(id(item), index) != index:
                raise BotrailError(
                    f"plugin {type(item).__name__!r} is one instance for several copies; give its class, its "
                    "registered name, or a function that makes the plugins of a copy from the copy's number"
                )
    return [*lists]


def _in_order(chosen: object) -> list[Any]:
    if chosen is None:
        return []
    if isinstance(chosen, set | frozenset):
        raise BotrailError("plugins run in the order given, so they must be a list, not a set")
    return list(chosen) if isinstance(chosen, Iterable) and not isinstance(chosen, str) else [chosen]


def _made(kind: object) -> object:
    """An instance of a plugin's class. Anything else is left for `load_plugins` to judge."""
    if not (isinstance(kind, type) and issubclass(kind, Plugin)):
        return kind
    try:
        return kind()
    except Exception as error:
        raise PluginError(f"plugin {kind.__name__!r} could not be made: {type(error).__name__}: {error}") from error


def _registered(name: str) -> Plugin:
    known = entry_points(group=GROUP)
    targets = sorted({entry.value for entry in known.select(name=name)})
    if not targets:
        raise unknown_name("plugin", name, known.names, f"the entry points {GROUP!r}")
    if len(targets) > 1:
        raise PluginError(f"plugin {name!r} is registered as both {' and '.join(targets)}; uninstall one")
    try:
        plugin = known[name].load()()
    except Exception as error:
        raise PluginError(f"plugin {name!r} ({targets[0]}) failed to load: {type(error).__name__}: {error}") from error
    if not isinstance(plugin, Plugin):
        raise PluginError(f"plugin {name!r} ({targets[0]}) must be a subclass of botrail_usd.Plugin")
    return plugin
