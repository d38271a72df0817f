"""Fault scenarios."""

from collections.abc import Iterable

from botrail_usd.api.scene.base import SceneBase
from botrail_usd.api.scene.identity import optional
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.usd.authoring import scenarios
from botrail_usd.usd.stage.scenarios import scenarios_of

OneOrMore = str | Iterable[str]


class ScenarioAuthoring(SceneBase):
    """A scenario is the cell with some faults in it. On the stage it is a variant of the variant set `scenario`."""

    def add_scenario(
        self,
        name: str,
        *,
        stuck_on: OneOrMore = (),
        stuck_off: OneOrMore = (),
        jammed: OneOrMore = (),
        missing: OneOrMore = (),
        emergency_stop: float | None = None,
        at: float = 0.0,
        duration: float | None = None,
    ) -> None:
        """Adds faults to a scenario. A bake has them if it is given `scenario=name`, and `verify` runs every scenario.

        Args:
            name: The scenario's name. The scenario is made if it is new, so several calls give faults their own times.
            stuck_on: The sensors, signals, or inputs such as `door/open`, that stay on whatever happens.
            stuck_off: Those that stay off.
            jammed: The devices that brake and stand, whatever they are told.
            missing: The obstacles or groups that are out of play for the whole run. A source never feeds one.
            emergency_stop: The time in seconds at which every program, robot and device is halted.
            at: The time in seconds from which lanes are stuck and devices are jammed.
            duration: How many seconds those faults and the emergency stop last. By default they last for good.
        """
        what = f"scenario {values.name('the scenario', name)!r}"
        start = values.not_negative(f"{what}: at", at)
        lasts = optional(values.limit, f"{what}: duration", duration)
        stop = optional(values.not_negative, f"{what}: emergency_stop", emergency_stop)
        on = values.names(f"{what}: stuck_on", stuck_on)
        off = values.names(f"{what}: stuck_off", stuck_off)
        devices = values.names(f"{what}: jammed", jammed)
        if both := set(on) & set(off):
            raise BotrailError(f"{what}: {min(both)!r} cannot be stuck both on and off")
        if not (on or off or devices) and (start or (lasts and stop is None)):
            raise BotrailError(f"{what}: at and duration have no stuck lane or jammed device to apply to")
        with self._editing() as editor:
            timed = [scenarios.stuck(editor, "stuck_on", lane, what) for lane in on]
            timed += [scenarios.stuck(editor, "stuck_off", lane, what) for lane in off]
            timed += [scenarios.jammed(editor, device, what) for device in devices]
            faults = [(fault, start, lasts) for fault in timed]
            if parts := editor.obstacles(missing, f"{what}: missing"):
                faults.append((scenarios.FaultPrim("missing", parts), 0.0, None))
            if stop is not None:
                faults.append((scenarios.FaultPrim("emergency_stop", []), stop, lasts))
            if not faults:
                raise BotrailError(f"{what}: give a fault: stuck_on, stuck_off, jammed, missing or emergency_stop")
            scenarios.add_faults(editor, name, faults)
            self._document.forget_names()

    @property
    def scenario_names(self) -> list[str]:
        """The names of all scenarios. Those of a referenced station start with the station's name."""
        self._document.recompose()
        return list(scenarios_of(self._document.stage, self._document.name_index))

    def remove_scenario(self, name: str) -> None:
        """Removes a scenario with all its faults.

        Args:
            name: The scenario's name.
        """
        with self._editing() as editor:
            scenarios.remove_scenario(editor, name)
