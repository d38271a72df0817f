"""A run that its caller ticks."""

from botrail_usd.api.live.bodies import LiveBodies
from botrail_usd.api.live.commands import LiveCommands
from botrail_usd.api.live.messages import LiveMessages
from botrail_usd.api.live.movers import LiveMovers
from botrail_usd.api.live.observing import LiveObserving


class LiveRollout(LiveObserving, LiveBodies, LiveCommands, LiveMessages, LiveMovers):
    """A running cell; get one from `scene.open_rollout`. As a context manager it frees its engine at the end."""
