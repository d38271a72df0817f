"""Reads the faults of the scenario that is selected."""

import math
from collections.abc import Mapping

from botrail_usd.cell import values
from botrail_usd.cell.devices.base import Device
from botrail_usd.cell.faults import Fault
from botrail_usd.errors import UnknownName, unknown_name
from botrail_usd.usd.reading.source import PrimSource


def read_fault(source: PrimSource, devices: Mapping[str, Device]) -> Fault:
    kind = source.stated(values.name, "fault:kind")
    if kind is None:
        raise source.error("say which fault it is with botrail:fault:kind")
    start = source.checked(values.not_negative, "fault:start")
    duration = source.checked(values.limit, "fault:duration")
    if bool(source.targets("fault:targets")) == (kind == "emergency_stop"):
        raise source.error("an emergency stop has no botrail:fault:targets, and every other fault needs them")
    if source.get("fault:input") and kind not in ("stuck_on", "stuck_off"):
        raise source.error("botrail:fault:input is only for a lane that is stuck")
    targets: tuple[str, ...] = ()
    if kind == "missing":
        if start or duration < math.inf:
            raise source.error("a part is missing for the whole run, so that fault has no start and no duration")
        targets = tuple(source.tree.nodes[node].name for node in source.nodes("fault:targets"))
    elif kind == "jammed":
        targets = source.things("fault:targets", "device")
        for device in (devices[name] for name in targets):
            if not device.can_be_slowed:
                raise source.error(f"{device.name!r} is a {device.noun}, which has no move to jam")
    elif kind != "emergency_stop":
        targets = _stuck_lanes(source, devices)
    return Fault(source.name, source.path, source.get("fault:kind"), targets, start, duration)


def _stuck_lanes(source: PrimSource, devices: Mapping[str, Device]) -> tuple[str, ...]:
    name_index = source.name_index
    if switch := source.get("fault:input"):
        lanes = []
        for name in source.things("fault:targets", "device"):
            known = [port.name.removeprefix(f"{name}/") for port in devices[name].switches()]
            if switch not in known:
                raise unknown_name(f"input of {name!r}", switch, known, source.path)
            lanes.append(f"{name}/{switch}")
        return tuple(lanes)
    names = {path: name for kind in ("sensor", "signal") for name, path in name_index.paths[kind].items()}
    for path in source.targets("fault:targets"):
        if path not in names:
            raise UnknownName(
                f"{source.path}: botrail:fault:targets names {path}, which is no sensor or signal; for a device, "
                "say which of its inputs is stuck with botrail:fault:input"
            )
    return tuple(names[path] for path in source.targets("fault:targets"))
