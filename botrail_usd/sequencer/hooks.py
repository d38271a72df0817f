"""The one way to run code in every tick."""

from botrail_usd.sequencer.plant import Plant


class TickHook:
    """Code that a rollout calls at five points of every tick. Override those that you need.

    The world may be edited in `before_tick` and `after_tick`. An edit may replace the plant, so a hook must not keep
    the plant from one tick to the next. Between the other three calls there is no edit.
    """

    def before_tick(self, plant: Plant) -> None:
        """Called first, with the movers' inputs at zero and the clock at the tick's start."""

    def before_move(self, plant: Plant) -> None:
        """Called just before anything moves."""

    def after_move(self, plant: Plant) -> None:
        """Called once everything has moved, and before the devices react to that."""

    def before_scan(self, plant: Plant) -> None:
        """Called after the devices and the sensors, and before the programs."""

    def after_tick(self, plant: Plant) -> None:
        """Called last."""
