"""Whether a cell with over 1,000 I/O points keeps real time at a 10 ms scan: `python benchmarks/plc_points.py`.

The client is another process. Over Modbus it reads every input and writes every command each 10 ms. Over OPC UA it
subscribes to every input, and writes what changes. Each belt and each gate is switched every two seconds.
"""

import asyncio
import multiprocessing
import time

import botrail_usd as bt

STATIONS = 56
SECONDS = 20.0
SWITCHES = ("belt{}.run", "gate{}.move_to.open", "gate{}.move_to.shut")


def cell() -> bt.Scene:
    scene = bt.Scene()
    for n in range(STATIONS):
        scene.add_conveyor(f"belt{n}", (1.5, n, 0.1), (4, 0.4, 0.2), (0.2, 0, 0), running=False)
        scene.add_box(f"case{n}", (0.1, 0.1, 0.1), (0, n, 0.05))
        scene.add_box(f"flap{n}", (0.02, 0.3, 0.1), (3, n, 0.3))
        scene.add_linear_axis(f"gate{n}", [f"flap{n}"], (0, 0, 1), 0.5, (0, 0.2), stops={"shut": 0.0, "open": 0.2})
        scene.add_beam_sensor(f"eye{n}", (1, n - 0.3, 0.05), (1, n + 0.3, 0.05))
    return scene


def commands(t: float) -> dict[str, bool]:
    """The stations take turns, so something changes in most scans."""
    found = {}
    for n in range(STATIONS):
        is_on = int(t / 2 + n / STATIONS) % 2 == 0
        found |= {name.format(n): value for name, value in zip(SWITCHES, (is_on, is_on, not is_on), strict=True)}
    return found


def modbus_master(address: tuple[str, int], points: list[dict]) -> None:
    from pymodbus.client import ModbusTcpClient

    inputs = sum(point["table"] == "discrete input" for point in points)
    coils = [point["name"] for point in points if point["table"] == "coil"]
    with ModbusTcpClient(address[0], port=address[1]) as client:
        start = time.monotonic()
        while (t := time.monotonic() - start) < SECONDS:
            wanted = commands(t)
            assert not client.read_discrete_inputs(0, count=inputs).isError()
            assert not client.write_coils(0, [wanted.get(name, False) for name in coils]).isError()
            time.sleep(0.01 - (time.monotonic() - start) % 0.01)


def opcua_client(url: str, points: list[dict]) -> None:
    from asyncua import Client

    class Changes:
        count = 0

        def datachange_notification(self, *_: object) -> None:
            self.count += 1

    async def run() -> None:
        async with Client(url) as client:
            nodes = {point["name"]: client.get_node(f"ns=2;s={point['name']}") for point in points}
            changes = Changes()
            subscription = await client.create_subscription(10, changes)
            inputs = [nodes[point["name"]] for point in points if point["direction"] == "input"]
            await subscription.subscribe_data_change(inputs)
            written: dict[str, bool] = {}
            start = time.monotonic()
            while (t := time.monotonic() - start) < SECONDS:
                news = {name: value for name, value in commands(t).items() if written.get(name) != value}
                if news:
                    await client.write_values([nodes[name] for name in news], list(news.values()))
                written |= news
                await asyncio.sleep(0.01)
            assert changes.count > 2 * len(inputs)

    asyncio.run(run())


def main() -> None:
    scene = cell()
    points = scene.io_list(every_port=True).rows
    for protocol, client in (("modbus", modbus_master), ("opcua", opcua_client)):
        with bt.serve(scene, block=False, **{protocol: 0}) as served:
            began = time.monotonic()
            used = time.process_time()
            process = multiprocessing.get_context("spawn").Process(
                target=client, args=(served.modbus_address or served.opcua_url, points)
            )
            process.start()
            process.join()
            assert process.exitcode == 0
            load = (time.process_time() - used) / (time.monotonic() - began)
        print(f"{protocol}: {len(points)} points, {load:.0%} of a core; {served.timing}")


if __name__ == "__main__":
    main()
