"""Which carriers ride which: a deck on a vehicle, one axis on another."""

from botrail_usd.cell.cell import Cell
from botrail_usd.cell.devices.base import Carrier
from botrail_usd.cell.indices import NodeIndex
from botrail_usd.cell.mounts import Mount, OnDevice
from botrail_usd.errors import BotrailError


def carrier_mounts(cell: Cell) -> dict[str, Mount | None]:
    """An axis rides what it is mounted on, or else the smallest carrier that also moves all of its objects."""
    carriers = cell.devices_of(Carrier)
    moved = {c.name: {index for node in c.objects for index in cell.tree.obstacles_under(node)} for c in carriers}
    mounts: dict[str, Mount | None] = {}
    owner: dict[NodeIndex, str] = {}
    for carrier in sorted(carriers, key=lambda c: (c.path in cell.mounts, -len(moved[c.name]), c.can_be_mounted)):
        outer = {owner.get(index) for index in moved[carrier.name]}
        mounts[carrier.name] = cell.mounts.get(carrier.path)
        if others := sorted(name for name in outer if name):
            nested = len(outer) == 1 and carrier.can_be_mounted
            if mounts[carrier.name] != OnDevice(others[0]) and (not nested or mounts[carrier.name]):
                shared = next(i for i in sorted(moved[carrier.name]) if owner.get(i) == others[0])
                raise BotrailError(
                    f"{carrier.path}: {cell.tree.nodes[shared].name!r} is moved by {others[0]!r} too; "
                    "give it to one of them, and mount that one on the other"
                )
            mounts[carrier.name] = OnDevice(others[0])
        owner |= dict.fromkeys(moved[carrier.name], carrier.name)
    return mounts


def outermost_first(cell: Cell) -> list[Carrier]:
    mounts = carrier_mounts(cell)

    def depth(name: str) -> int:
        chain = [name]
        while isinstance(mount := mounts[chain[-1]], OnDevice) and mount.device not in chain:
            chain.append(mount.device)
        return len(chain)

    return sorted(cell.devices_of(Carrier), key=lambda carrier: depth(carrier.name))
