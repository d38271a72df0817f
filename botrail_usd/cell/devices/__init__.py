"""Devices as the stage states them, in world coordinates. Each kind declares itself; see `base.Device`."""

from collections.abc import Iterator

from botrail_usd.cell.devices import axes, base, conveyor, suction, supply, vehicle


def _kinds_in_modules() -> Iterator[type[base.Device]]:
    for module in (conveyor, supply, suction, vehicle, axes):
        for value in vars(module).values():
            is_device = isinstance(value, type) and issubclass(value, base.Device)
            if is_device and value.__module__ == module.__name__ and "schema" in vars(value):
                yield value


# Every kind of device: each class of those modules that names a schema.
DEVICE_KINDS: tuple[type[base.Device], ...] = tuple(_kinds_in_modules())
KIND_OF_SCHEMA: dict[str, type[base.Device]] = {kind.schema: kind for kind in DEVICE_KINDS}
