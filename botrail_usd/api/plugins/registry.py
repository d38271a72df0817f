"""Plugins by name, from the entry points of what is installed."""

from collections.abc import Iterable
from importlib.metadata import entry_points

from botrail_usd.api.plugins.plugin import Plugin
from botrail_usd.errors import BotrailError, PluginError, unknown_name

GROUP = "botrail_usd.plugins"

PluginChoice = Iterable[Plugin | str] | Plugin | None


def load_plugins(chosen: PluginChoice) -> list[tuple[str, Plugin]]:
    """Each plugin with what messages call it: its registered name, or else its class's."""
    if chosen is None:
        return []
    if isinstance(chosen, set | frozenset):
        raise BotrailError("plugins run in the order given, so they must be a list, not a set")
    items = list(chosen) if isinstance(chosen, Iterable) and not isinstance(chosen, str) else [chosen]
    loaded = []
    for index, item in enumerate(items):
        if not isinstance(item, Plugin | str):
            raise BotrailError(f"each of plugins must be an instance of a Plugin or a registered name, not {item!r}")
        name = item if isinstance(item, str) else type(item).__name__
        if any(other is item or (isinstance(other, str) and other == item) for other in items[:index]):
            raise BotrailError(f"plugin {name!r} is listed twice")
        loaded.append((name, _registered(item) if isinstance(item, str) else item))
    return loaded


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
