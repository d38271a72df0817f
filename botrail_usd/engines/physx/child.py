"""The process in which one world at a time runs for a `RemoteDriver`. It ends when its input does."""

import os
import pickle
import sys
from typing import Any, NamedTuple

from botrail_usd.engines.physx.driver import OvphysxDriver
from botrail_usd.engines.physx.protocol import ContactPoints, ContactSensors, RowIndices, Singles, Table
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Ints


class Call(NamedTuple):
    """A method of `Host`, by name."""

    method: str
    arguments: tuple[Any, ...]


class Answer(NamedTuple):
    """The result of the last of some calls, or else the message of the error that ended them."""

    result: Any
    error: str | None = None


class Host:
    """A driver, and its tables and sensors by the numbers that the parent gives them."""

    _driver: OvphysxDriver

    def __init__(self) -> None:
        self._tables: dict[int, Table] = {}
        self._sensors: dict[int, ContactSensors] = {}

    def open(self, text: str) -> None:
        self._driver = OvphysxDriver(text)

    def close(self) -> None:
        self._tables.clear()
        self._sensors.clear()
        self._driver.close()

    def drive(self, method: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        getattr(self._driver, method)(*arguments, **keywords)

    def open_table(self, number: int, quantity: str, paths: list[str]) -> Singles:
        self._tables[number] = self._driver.table(quantity, paths)
        return self._tables[number].values

    def paths(self, number: int) -> list[str]:
        return self._tables[number].paths

    def joint_names(self, number: int) -> list[str]:
        return self._tables[number].joint_names

    def read(self, number: int) -> Singles:
        return self._tables[number].read()

    def write(self, number: int, rows: Ints | None, values: Singles) -> None:
        """`values` has only these rows."""
        table = self._tables[number]
        table.values[slice(None) if rows is None else rows] = values
        table.write(rows)

    def wake(self, number: int, rows: RowIndices) -> None:
        self._tables[number].wake(rows)

    def close_table(self, number: int) -> None:
        self._tables.pop(number).close()

    def open_sensors(self, number: int, paths: list[str], capacity: int) -> list[str]:
        self._sensors[number] = self._driver.contact_sensors(paths, capacity)
        return self._sensors[number].paths

    def sense(self, number: int) -> tuple[ContactPoints, Singles]:
        return self._sensors[number].read()

    def actor_paths(self, number: int, actors: Ints) -> list[str]:
        return self._sensors[number].actor_paths(actors)

    def close_sensors(self, number: int) -> None:
        self._sensors.pop(number).close()


def serve() -> None:
    """Answers each list of calls on the standard input."""
    answers = os.fdopen(os.dup(1), "wb")
    # What a library prints must not get among the answers.
    os.dup2(2, 1)
    host = Host()
    while True:
        try:
            calls = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        pickle.dump(_answer(host, calls), answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()


def _answer(host: Host, calls: list[Call]) -> Answer:
    result = None
    try:
        for method, arguments in calls:
            result = getattr(host, method)(*arguments)
    except BotrailError as error:
        return Answer(None, str(error))
    except Exception as error:
        return Answer(None, f"engine 'physx' failed: {type(error).__name__}: {error}")
    return Answer(result)
