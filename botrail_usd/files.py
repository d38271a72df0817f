"""Where the toolkit's own files are, and how it writes a user's."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from botrail_usd.errors import BotrailError

PathLike = str | os.PathLike[str]


def bundled(folder: str) -> Path:
    """`catalog`, `schemas` or `stages`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "data" / folder
    return installed if installed.is_dir() else package.parent / folder


def cache_folder(name: str) -> Path:
    """A folder for results that are slow to make and safe to delete. It may not exist yet."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "botrail_usd" / name


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise BotrailError(f"expected the path of a file, not {path!r}")
    try:
        return Path(path).expanduser()
    except RuntimeError:
        # A leading tilde that names no user is part of the name.
        return Path(path)


def existing_file(path: PathLike) -> Path:
    file = as_path(path)
    try:
        if not file.is_file():
            raise BotrailError(f"{file}: {'is a folder, not a file' if file.is_dir() else 'no such file'}")
    except OSError as error:
        raise BotrailError(f"{file}: cannot be read ({error.strerror or error})") from None
    return file


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a temporary name beside `path` and renames it on success, so a failure leaves the old file whole."""
    target = as_path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise BotrailError(f"{path}: cannot be written ({error.strerror or error})") from error


@contextmanager
def drafted_folder(folder: Path) -> Iterator[Path]:
    """Yields an empty folder, whose contents go into `folder` once all are written. Other files there are kept."""
    try:
        target = folder.resolve()
        draft = (target if target.is_dir() else target.parent) / f".{uuid.uuid4().hex[:12]}"
        draft.mkdir(parents=True)
        try:
            yield draft
            if target.is_dir():
                _merge(draft, target)
            else:
                draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise BotrailError(f"{folder}: cannot be written as a folder ({error.strerror or error})") from error


def _merge(draft: Path, target: Path) -> None:
    moves = {file: target / file.relative_to(draft) for file in sorted(draft.rglob("*")) if file.is_file()}
    for new in moves.values():
        if new.is_dir():
            raise BotrailError(f"{new}: is a folder, where a file is to be written; choose another folder")
        new.parent.mkdir(exist_ok=True)
    for file, new in moves.items():
        file.replace(new)
