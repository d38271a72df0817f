"""Baking on a Dask cluster."""

import threading
import uuid
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import islice
from types import ModuleType
from typing import Any

from botrail_usd.errors import BotrailError
from botrail_usd.extras import install_hint
from botrail_usd.studies.outcome import Outcome, failure
from botrail_usd.studies.pool import Job, JobMessage, Pool

_CONNECT_SECONDS = 10
# Every job carries its stage, so only this many for each thread wait on the scheduler.
_JOBS_PER_THREAD = 3

# On a worker. Engines are not safe in threads, and a crash in one would take the worker and its other points along.
_POOL = Pool()


def check_scheduler(scheduler: Any) -> None:
    distributed = _distributed()
    if not (scheduler and isinstance(scheduler, str | distributed.Client)):
        raise BotrailError(f"scheduler must be an address such as 'tcp://127.0.0.1:8786', not {scheduler!r}")
    if not isinstance(scheduler, str) and scheduler.status != "running":
        raise BotrailError(f"the Dask client is {scheduler.status}; give a running one, or the scheduler's address")


def bake_on_cluster(
    jobs: Mapping[str, Job], scheduler: Any, notify: Callable[[str], None]
) -> Generator[tuple[str, Outcome], None, None]:
    """Each job's key and outcome, as they finish. Dask gives the jobs of a lost worker to another."""
    waiting, left = iter(jobs.items()), len(jobs)
    running: dict[Any, str] = {}
    news = threading.Event()
    with _connected(scheduler) as client:
        address, had_workers = client.scheduler.address, True
        try:
            while left:
                if client.status != "running":
                    raise ConnectionError
                threads = sum(client.nthreads().values())
                if had_workers and not threads:
                    notify(f"Waiting for a worker; start one with: dask worker {address}")
                had_workers = bool(threads)
                for key, job in islice(waiting, max(_JOBS_PER_THREAD * (threads + 1) - len(running), 0)):
                    running[submitted := _submit(client, job)] = key
                    submitted.add_done_callback(lambda _: news.set())
                news.wait(1)
                news.clear()
                for future in [future for future in running if future.done()]:
                    if (outcome := _outcome(future)) is not None:
                        left -= 1
                        yield running.pop(future), outcome
        except (OSError, CancelledError) as error:
            raise BotrailError(
                f"the Dask scheduler at {address} was lost, or cancelled the work; run the sweep again to go on"
            ) from error
        finally:
            if client.status == "running":
                with suppress(Exception):
                    client.cancel(list(running))
                    client.run(_end_idle, on_error="ignore", callback_timeout=_CONNECT_SECONDS)


def _submit(client: Any, job: Job) -> Any:
    """Scattered data would be lost with its worker; an argument stays on the scheduler."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(_bake, _Sealed(job.message()), key=f"bake-{uuid.uuid4().hex}")


def _outcome(future: Any) -> Outcome | None:
    """None if the result went with its worker before it was fetched, and so is being baked again."""
    try:
        outcome: Outcome = future.result(timeout=_CONNECT_SECONDS)
    except TimeoutError:
        return None
    except Exception as error:
        if future.status != "error":
            raise ConnectionError from error
        return failure(error)
    return outcome


@contextmanager
def _connected(scheduler: Any) -> Iterator[Any]:
    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        client = _distributed().Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise BotrailError(
            f"no Dask scheduler answers at {scheduler} ({error}); start one with: dask scheduler"
        ) from None
    try:
        yield client
    finally:
        with suppress(Exception):
            client.close()


def _distributed() -> ModuleType:
    try:
        return import_module("distributed")
    except ImportError:
        raise BotrailError(f"a scheduler needs Dask. Install it with: {install_hint('cluster')}") from None


class _Sealed:
    """Dask searches tuples and dictionaries for tasks and keys."""

    def __init__(self, message: JobMessage) -> None:
        self.message = message


def _bake(job: _Sealed) -> Outcome:
    return _POOL.bake(job.message)


def _end_idle() -> None:
    _POOL.end_idle()
