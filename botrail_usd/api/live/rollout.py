"""A run that its caller ticks."""

from botrail_usd.api.live.base import LiveBase


class LiveRollout(LiveBase):
    """A running cell; get one from `scene.open_rollout`. As a context manager it frees its engine at the end."""
