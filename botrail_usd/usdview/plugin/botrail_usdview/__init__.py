"""A usdview plugin that shows the /Bake prims in a dock. It needs `pxr` and Qt alone."""

from typing import Any

from pxr import Tf
from pxr.Usdviewq.plugin import PluginContainer

from botrail_usdview.dock import BakeDock


class BakePlugin(PluginContainer):  # type: ignore[misc]  # The base exists only inside usdview.
    def registerPlugins(self, registry: Any, api: Any) -> None:
        dock = BakeDock(api)
        self._toggle = registry.registerCommandPlugin(
            "BakePlugin.toggle", "Show or Hide the Panel", lambda _: dock.setVisible(not dock.isVisible())
        )

    def configureView(self, registry: Any, builder: Any) -> None:
        builder.findOrCreateMenu("Bake").addItem(self._toggle)


Tf.Type.Define(BakePlugin)
