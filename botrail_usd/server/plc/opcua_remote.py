"""A PLC's own OPC UA server."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from asyncua import Client, ua

from botrail_usd.errors import BotrailError
from botrail_usd.server.plc.opcua_values import from_variant, to_variant
from botrail_usd.server.plc.tags import Tag

# In one request. Small PLCs refuse more.
_MOST_NODES = 500


class OpcUaRemote:
    """Raises `OSError` when the connection fails, and `BotrailError` when the PLC refuses a tag."""

    def __init__(self, url: str, tags: Sequence[Tag], timeout: float) -> None:
        self._url = url
        self._timeout = timeout
        self._nodes = {tag: _node(tag) for tag in tags}
        holders: dict[ua.NodeId, Tag] = {}
        for tag, node in self._nodes.items():
            other = holders.setdefault(node, tag)
            if other is not tag and (tag.goes_to_plc or other.goes_to_plc):
                raise BotrailError(f"{tag.where}: {tag.text} is {other.wire.port.name!r} too; move one")
        self._types: dict[Tag, ua.VariantType] = {}
        self._client: Client | None = None

    async def connect(self) -> None:
        """Also finds each tag's type, in which the cell then writes it."""
        self._client = Client(self._url, timeout=self._timeout)
        with _as_connection_error():
            await self._client.connect()
        await self.read(list(self._nodes))

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            with suppress(OSError, ua.UaError):
                await client.disconnect()

    async def read(self, tags: Sequence[Tag]) -> dict[Tag, float]:
        assert self._client is not None
        values = {}
        for part in _parts(tags):
            with _as_connection_error():
                results = await self._client.uaclient.read_attributes(
                    [self._nodes[tag] for tag in part], ua.AttributeIds.Value
                )
            for tag, result in zip(part, results, strict=True):
                _check(tag, result.StatusCode)
                value = from_variant(result.Value, tag.wire.data_type)
                if value is None or result.Value is None:
                    wanted = "Boolean" if tag.wire.data_type == "BOOL" else "number"
                    raise BotrailError(f"{tag.where}: {tag.text} is not one {wanted}, which {tag.wire.port.name!r} is")
                self._types[tag] = result.Value.VariantType
                values[tag] = value
        return values

    async def write(self, values: Mapping[Tag, float]) -> None:
        assert self._client is not None
        for part in _parts(list(values)):
            # With no timestamp and no status, which some PLCs refuse.
            data = [ua.DataValue(to_variant(values[tag], self._types[tag]), StatusCode=None) for tag in part]
            with _as_connection_error():
                results = await self._client.uaclient.write_attributes([self._nodes[tag] for tag in part], data)
            for tag, result in zip(part, results, strict=True):
                _check(tag, result)


def _node(tag: Tag) -> ua.NodeId:
    try:
        return ua.NodeId.from_string(tag.text)
    except ua.UaError:
        raise BotrailError(
            f"{tag.where}: {tag.text!r} is no OPC UA node id; write it as ns=3;s=Eye or ns=3;i=12"
        ) from None


def _parts(tags: Sequence[Tag]) -> Iterator[Sequence[Tag]]:
    return (tags[first : first + _MOST_NODES] for first in range(0, len(tags), _MOST_NODES))


def _check(tag: Tag, status: ua.StatusCode | None) -> None:
    if status is not None and not status.is_good():
        raise BotrailError(f"{tag.where}: the PLC refuses {tag.text}, with {status.name}")


@contextmanager
def _as_connection_error() -> Iterator[None]:
    try:
        yield
    except ua.UaError as error:
        raise ConnectionError(str(error)) from error
