"""What plugins ask of a live rollout."""

from botrail_usd.api.live.base import LiveBase
from botrail_usd.api.plugins.message import Message
from botrail_usd.api.plugins.plugin import Plugin


class LiveMessages(LiveBase):
    def messages(self, plugin: Plugin) -> list[Message]:
        """This tick's messages to the plugin's endpoints, in order. There are none outside `botrail-usd serve`."""
        return self._plugin_host.messages(plugin)
