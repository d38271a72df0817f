"""A run that its caller ticks."""

from botrail_usd.api.live.bodies import LiveBodies
from botrail_usd.api.live.commands import LiveCommands


class LiveRollout(LiveBodies, LiveCommands):
    """A running cell; get one from `scene.open_rollout`. As a context manager it frees its engine at the end."""
