"""The OPC UA server: one variable for each port, whose node id is the port's name."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
from asyncua import Server, ua
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.address_space import AttributeService
from asyncua.server.user_managers import UserManager

from botrail_usd.cell.ports import SYNCED
from botrail_usd.errors import BotrailError
from botrail_usd.sequencer.ports.port_controller import NotWritable
from botrail_usd.server.clients import MAX_CLIENTS, listen
from botrail_usd.server.connection import PATIENCE_SECONDS
from botrail_usd.server.notices import Notices
from botrail_usd.server.plc.image import IoImage, PlcClient, TooManyWrites
from botrail_usd.server.plc.opcua_streams import GuardedTransports
from botrail_usd.server.plc.opcua_values import VARIANT_TYPES, from_variant, to_variant

NAMESPACE = "urn:botrail-usd:ports"
MAX_MESSAGE_BYTES = 1_048_576
# A subscription that kept only the latest value would lose each pulse between two publishes.
_LEAST_QUEUE = 1000
_OURSELVES = User(role=UserRole.Admin)
_REFUSALS: dict[type[BotrailError], int] = {
    NotWritable: ua.StatusCodes.BadNotWritable,
    TooManyWrites: ua.StatusCodes.BadTooManyOperations,
}


@dataclass
class _Session(User):  # type: ignore[misc]
    """asyncua passes a session's user to each read and write, which is how its clients are told apart."""

    client: PlcClient | None = None


class _Sessions(UserManager):  # type: ignore[misc]
    def __init__(self, image: IoImage) -> None:
        self._image = image

    def get_user(self, *_: Any, **__: Any) -> User:
        return _Session(UserRole.User, client=self._image.connect())


class _PortAccess(AttributeService):  # type: ignore[misc]
    """Takes the reads and writes of the ports' values to the image, and leaves all others to asyncua."""

    def __init__(self, server: Server, image: IoImage, places: dict[ua.NodeId, int], notices: Notices) -> None:
        super().__init__(server.iserver.aspace)
        self._image = image
        self._places = places
        self._notices = notices

    def read(self, params: ua.ReadParameters, user: User = _OURSELVES) -> list[ua.DataValue]:
        results: list[ua.DataValue] = super().read(params, user)
        if not (isinstance(user, _Session) and user.client):
            return results
        self._image.hear(user.client)
        wanted = self._ports_among(params.NodesToRead)
        places = np.unique(np.array(list(wanted.values()), dtype=np.int64))
        values = dict(zip(places.tolist(), self._image.read(user.client, places).tolist(), strict=True))
        for row, place in wanted.items():
            published = results[row].Value
            if published is not None and not params.NodesToRead[row].IndexRange and published.Value != values[place]:
                results[row] = replace(results[row], Value=to_variant(values[place], published.VariantType))
        return results

    async def write(self, params: ua.WriteParameters, user: User = _OURSELVES) -> list[ua.StatusCode]:
        if not (isinstance(user, _Session) and user.client):
            return list(await super().write(params, user))
        self._image.hear(user.client)
        wanted = self._ports_among(params.NodesToWrite)
        results = []
        for row, item in enumerate(params.NodesToWrite):
            if row in wanted:
                results.append(ua.StatusCode(self._write_port(user.client, wanted[row], item)))
            else:
                is_known = item.NodeId in self._aspace
                results.append(
                    ua.StatusCode(ua.StatusCodes.BadNotWritable if is_known else ua.StatusCodes.BadNodeIdUnknown)
                )
        return results

    def _ports_among(self, items: list[Any]) -> dict[int, int]:
        """The place in the image of each item that is the value of a port, by its row."""
        rows = enumerate(items)
        is_value = ua.AttributeIds.Value
        return {
            row: self._places[i.NodeId] for row, i in rows if i.AttributeId == is_value and i.NodeId in self._places
        }

    def _write_port(self, client: PlcClient, place: int, item: ua.WriteValue) -> Any:
        wire = self._image.wires[place]
        value = from_variant(item.Value.Value, wire.data_type)
        is_bad = item.Value.StatusCode is not None and item.Value.StatusCode.is_bad()
        if value is None or item.IndexRange or is_bad:
            self._say(f"{wire.port.name!r} takes one good {VARIANT_TYPES[wire.data_type].name}")
            return ua.StatusCodes.BadTypeMismatch
        try:
            self._image.write(client, self._image.checked(np.array([place]), np.array([value])))
        except BotrailError as error:
            self._say(str(error))
            return _REFUSALS.get(type(error), ua.StatusCodes.BadOutOfRange)
        return ua.StatusCodes.Good

    def _say(self, cause: str) -> None:
        self._notices.say("opcua write", f"An OPC UA write was refused: {cause}")


class OpcUaServer:
    """It has no security: any client may connect, with no name."""

    def __init__(self, image: IoImage, host: str, port: int, notices: Notices) -> None:
        self._image = image
        self._notices = notices
        # asyncua binds by itself, and only after its slow start. This finds a port that is taken at once.
        with listen(host, port) as probe:
            self._address = (probe.getsockname()[0], port)
        self._host = f"[{host}]" if ":" in host else host
        self._server = Server(user_manager=_Sessions(image))
        self._nodes: list[ua.NodeId] = []
        self._published = image.values.copy()
        self.url = ""

    async def start(self) -> None:
        server = self._server
        await server.init()
        await server.set_application_uri("urn:botrail-usd:server")
        server.set_server_name("botrail_usd")
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        server.set_identity_tokens([ua.AnonymousIdentityToken])
        server.set_endpoint(f"opc.tcp://{self._host}:{self._address[1]}")
        server.socket_address = self._address
        server.limits.max_message_size = MAX_MESSAGE_BYTES
        server.limits.max_chunk_count = MAX_MESSAGE_BYTES // 8192
        server.iserver.asyncio_transports = GuardedTransports()
        server.iserver.max_connections = MAX_CLIENTS
        server.iserver.max_pending_activation_seconds = PATIENCE_SECONDS
        await self._add_ports()
        places = {node: place for place, node in enumerate(self._nodes)}
        server.iserver.attribute_service = _PortAccess(server, self._image, places, self._notices)
        _lengthen_queues(server.iserver.subscription_service)
        await server.start()
        assert server.bserver is not None
        self.url = f"opc.tcp://{self._host}:{server.bserver.port}"
        # With port 0, the endpoints were described before the port was known.
        for endpoint in server.iserver.endpoints:
            endpoint.EndpointUrl = self.url
            endpoint.Server.DiscoveryUrls = [self.url]

    async def publish(self) -> None:
        """Gives the subscriptions what has changed. The echo goes last, after all that it vouches for."""
        image = self._image
        changed = np.flatnonzero(image.values != self._published).tolist()
        self._published = image.values.copy()
        now = datetime.now(UTC)
        changes = [(place, 1.0 - self._published[place]) for place in image.flashes]
        for place in sorted([*image.flashes, *changed], key=lambda place: image.wires[place].port == SYNCED):
            changes.append((place, self._published[place]))
        for place, value in changes:
            variant = to_variant(value, VARIANT_TYPES[image.wires[place].data_type])
            await self._server.write_attribute_value(self._nodes[place], ua.DataValue(variant, SourceTimestamp=now))

    async def close(self) -> None:
        if self.url:
            await self._server.stop()

    async def _add_ports(self) -> None:
        """In one request, which is many times faster than a call for each."""
        namespace = await self._server.register_namespace(NAMESPACE)
        folders = {}
        for number, name in enumerate(("Inputs", "Outputs", "Signals"), start=1):
            folders[name] = await self._server.nodes.objects.add_folder(
                ua.NodeId(number, namespace), f"{namespace}:{name}"
            )
        items = []
        for wire, value, is_output in zip(self._image.wires, self._published, self._image.is_output, strict=True):
            port = wire.port
            kind = VARIANT_TYPES[wire.data_type]
            access = ua.AccessLevel.CurrentRead.mask | (ua.AccessLevel.CurrentWrite.mask if is_output else 0)
            attributes = ua.VariableAttributes(
                DisplayName=ua.LocalizedText(port.name),
                Description=ua.LocalizedText(port.description),
                Value=to_variant(value, kind),
                DataType=ua.NodeId(kind.value),
                ValueRank=ua.ValueRank.Scalar,
                AccessLevel=access,
                UserAccessLevel=access,
            )
            self._nodes.append(ua.NodeId(port.name, namespace, ua.NodeIdType.String))
            item = ua.AddNodesItem(
                ParentNodeId=folders["Signals" if port.is_signal else "Outputs" if is_output else "Inputs"].nodeid,
                ReferenceTypeId=ua.NodeId(ua.ObjectIds.Organizes),
                RequestedNewNodeId=self._nodes[-1],
                BrowseName=ua.QualifiedName(port.name, namespace),
                NodeClass=ua.NodeClass.Variable,
                NodeAttributes=attributes,
                TypeDefinition=ua.NodeId(ua.ObjectIds.BaseDataVariableType),
            )
            items.append(item)
        for result in await self._server.iserver.isession.add_nodes(items):
            result.StatusCode.check()


def _lengthen_queues(subscriptions: Any) -> None:
    """A server may revise the queue size that a client asks for."""
    create = subscriptions.create_monitored_items
    modify = subscriptions.modify_monitored_items

    def lengthen(items: list[Any]) -> None:
        for item in items:
            item.RequestedParameters.QueueSize = max(item.RequestedParameters.QueueSize, _LEAST_QUEUE)

    def created(params: ua.CreateMonitoredItemsParameters, *more: Any) -> Any:
        lengthen(params.ItemsToCreate)
        return create(params, *more)

    def modified(params: ua.ModifyMonitoredItemsParameters) -> Any:
        lengthen(params.ItemsToModify)
        return modify(params)

    subscriptions.create_monitored_items = created
    subscriptions.modify_monitored_items = modified
