"""Finished rows on disk, one JSON line each, appended as they come."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from botrail_usd.errors import BotrailError
from botrail_usd.studies.outcome import Outcome

_HEADER = b'{"botrail_usd": "sweep rows", "format": 1}\n'


class Store:
    """With no path, it keeps nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self.rows: dict[str, Outcome] = {}
        if path is None:
            return
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            content = path.read_bytes() if path.exists() else b""
        except OSError as error:
            raise BotrailError(f"{path}: cannot hold the rows ({error.strerror or error})") from None
        if not _HEADER.startswith(content[: len(_HEADER)]):
            raise BotrailError(f"{path}: is not a store of a sweep's rows, and is left as it is; choose another name")
        for line in content.splitlines()[1:]:
            # A line that was cut short is a row to bake again.
            with suppress(ValueError, TypeError, KeyError):
                entry = json.loads(line)
                self.rows[entry["key"]] = Outcome(dict(entry["metrics"]), entry["error"], incidents=entry["incidents"])
        self._append(_HEADER[len(content) :] or (b"" if content.endswith(b"\n") else b"\n"))

    def add(self, key: str, outcome: Outcome) -> Outcome:
        """Returns the outcome as a later run would read it, in which a tuple has become a list."""
        line = json.dumps(
            {"key": key, "metrics": outcome.metrics, "error": outcome.error, "incidents": outcome.incidents}
        )
        if outcome.lasting:
            self._append(f"{line}\n".encode())
        metrics: dict[str, Any] = json.loads(line)["metrics"]
        return outcome._replace(metrics=metrics)

    def delete(self) -> None:
        if self._path is not None:
            self._path.unlink(missing_ok=True)

    def _append(self, content: bytes) -> None:
        if self._path is None:
            return
        try:
            with self._path.open("ab") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
        except OSError as error:
            raise BotrailError(f"{self._path}: cannot be written ({error.strerror or error})") from None
