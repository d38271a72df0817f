"""Writes users' files so that a failure loses nothing, and so that no output replaces an input."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from botrail_usd.errors import BotrailError
from botrail_usd.files import USD_SUFFIXES, PathLike, as_path, is_url


def refuse_url(path: PathLike) -> None:
    """It would be taken for a relative path."""
    if is_url(path):
        raise BotrailError(f"{path}: is a URL, which cannot be written; give the path of a local file")


def refuse_input(path: PathLike, inputs: Iterable[Path]) -> None:
    """Refuses an output that is one of `inputs` by any name. `inputs` is only read if there is a file at `path`."""
    if not os.path.isfile(file := as_path(path)):  # noqa: PTH113 - `Path.is_file` raises for a name that is too long.
        return
    for source in inputs:
        if source.is_file() and source.samefile(file):
            raise BotrailError(
                f"{path}: the output would replace {source.name}, which the cell is made from; choose another name"
            )
    real = file.resolve()
    if real.suffix in USD_SUFFIXES and file.suffix not in USD_SUFFIXES:
        raise BotrailError(f"{path}: is a link to the stage {real}, which must not be replaced; choose another name")


class Drafts:
    """Files that are written under temporary names, and that all take their places when the `with` block ends.

    If anything fails, every old file is left as it was. A file that is replaced keeps its permissions, and a symbolic
    link keeps pointing at it.
    """

    def __init__(self) -> None:
        self._drafts: dict[Path, Path] = {}
        self._new_folders: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: TracebackType | None) -> None:
        try:
            if error is None:
                self._commit()
        finally:
            for draft in self._drafts.values():
                draft.unlink(missing_ok=True)
            for folder in reversed(self._new_folders):
                # Only an empty folder can be removed.
                with suppress(OSError):
                    folder.rmdir()

    @contextmanager
    def writing(self, path: PathLike) -> Iterator[Path]:
        """Yields the empty file to fill for `path`. It is in the same folder, and has the same suffix."""
        refuse_url(path)
        with _reported(path):
            target = Path(os.path.realpath(as_path(path)))
            if target.exists() and not target.is_file():
                raise BotrailError(f"{path}: cannot be written (it is a folder or a device); choose another name")
            if target in self._drafts:
                raise BotrailError(f"{path}: two different files would be written there; nothing was written")
            self._make_folder(target.parent)
            draft = _hidden_beside(target)
            draft.touch()
            self._drafts[target] = draft
            yield draft

    def drop(self, path: PathLike) -> None:
        """Leaves `path` as it is after all."""
        self._drafts.pop(as_path(path).resolve()).unlink()

    def _make_folder(self, folder: Path) -> None:
        for each in reversed((folder, *folder.parents)):
            if not each.exists():
                each.mkdir(exist_ok=True)
                self._new_folders.append(each)

    def _commit(self) -> None:
        old_versions: dict[Path, Path] = {}
        replaced: list[Path] = []
        try:
            for target, draft in self._drafts.items():
                with _reported(target):
                    _flush_to_disk(draft)
                    if target.exists():
                        _copy_ownership(target, draft)
                        old_versions[target] = _hidden_beside(target)
                        _link_or_copy(target, old_versions[target])
            for target, draft in self._drafts.items():
                with _reported(target):
                    draft.replace(target)
                    replaced.append(target)
        except BaseException:
            for target in replaced:
                if target in old_versions:
                    old_versions[target].replace(target)
                else:
                    target.unlink()
            _remove(old_versions.values())
            raise
        _remove(old_versions.values())


@contextmanager
def replacing(path: PathLike, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yields a temporary file, which becomes `path` on success. `path` must not be one of `inputs`."""
    refuse_input(path, inputs)
    with Drafts() as drafts, drafts.writing(path) as draft:
        yield draft


@contextmanager
def drafted_folder(folder: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yields an empty folder, whose files go into `folder`, all or none. Other files there are kept."""
    refuse_url(folder)
    try:
        target = folder.resolve()
        scratch = _hidden_beside(target / "files" if target.is_dir() else target)
        scratch.mkdir(parents=True)
        try:
            yield scratch
            if target.is_dir():
                _merge(scratch, folder, inputs)
            else:
                scratch.rename(target)
        except BotrailError as error:
            error.args = (str(error).replace(str(scratch), str(folder)),)
            raise
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise BotrailError(f"{folder}: cannot be written as a folder ({error.strerror or error})") from error


def _merge(scratch: Path, folder: Path, inputs: Iterable[Path]) -> None:
    with Drafts() as drafts:
        for file in sorted(filter(Path.is_file, scratch.rglob("*"))):
            new = folder / file.relative_to(scratch)
            if new.is_dir():
                raise BotrailError(f"{new}: is a folder, where a file is to be written; choose another folder")
            refuse_input(new, inputs)
            with drafts.writing(new) as draft:
                shutil.move(file, draft)


@contextmanager
def _reported(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BotrailError(f"{path}: cannot be written ({error.strerror or error})") from error


def _hidden_beside(target: Path) -> Path:
    return target.with_name(f".{uuid.uuid4().hex[:12]}{target.suffix}")


def _flush_to_disk(file: Path) -> None:
    """Some file systems report a full disk only now. It also keeps a power cut from leaving an empty file."""
    with file.open("r+b") as stream:
        os.fsync(stream.fileno())


def _copy_ownership(old: Path, new: Path) -> None:
    if hasattr(os, "chown"):
        status = old.stat()
        # Anyone may choose among their own groups, but only an administrator may give a file away.
        with suppress(OSError):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    shutil.copymode(old, new)


def _link_or_copy(file: Path, second_name: Path) -> None:
    try:
        second_name.hardlink_to(file)
    except OSError:
        shutil.copy2(file, second_name)


def _remove(files: Iterable[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)
