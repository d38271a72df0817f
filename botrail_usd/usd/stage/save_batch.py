"""The files of one save: written all or none, with what they displace kept beside them."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from botrail_usd.drafts import Drafts
from botrail_usd.errors import BotrailError, warn
from botrail_usd.usd.stage.exporting import is_text
from botrail_usd.usd.stage.layer_files import LayerFiles, digest

# Strings and asset paths are matched too, so that a `#` inside one is passed over.
_TOKENS = re.compile(
    rb"""\"\"\"(?:\\.|[^\\])*?\"\"\"|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    rb"""|@@@(?:\\@@@|.)*?@@@|@[^@\n]*@|(?P<comment>\#|//|/\*)""",
    re.DOTALL,
)


@dataclass(frozen=True)
class SaveReport:
    """The result of `scene.save` or `scene.collect`. It prints as one line for each file and each note.

    Attributes:
        written: The files that were written. It is empty if every file was up to date already.
        kept: The backups that were made, as `{file: copy of its old version}`.
        flattened: Whether the stage was flattened into one layer.
        notes: What the user should know about the save. Each note was also issued as a `BotrailWarning`.
    """

    written: list[Path]
    kept: dict[Path, Path]
    flattened: bool
    notes: list[str]

    def __str__(self) -> str:
        lines = [f"Wrote {file}" for file in self.written] or ["Nothing had changed, so no file was written."]
        return "\n".join([*lines, *self.notes])


class SaveBatch:
    """Collects the drafts of a save and what there is to say about them."""

    def __init__(self, drafts: Drafts, files: LayerFiles) -> None:
        self.notes: list[str] = []
        self.flattened = False
        self.commented_packages: set[Path] = set()
        self._drafts = drafts
        self._files = files
        self._targets: list[Path] = []
        self._written: list[Path] = []
        self._kept: dict[Path, Path] = {}

    @contextmanager
    def writing(self, file: Path, *, named_by_user: bool = False) -> Iterator[Path]:
        """Yields the draft of `file`. Unless the user named it, a file that the scene has never seen is kept."""
        with self._drafts.writing(file) as draft:
            yield draft
            is_same = file.is_file() and digest(file) == digest(draft)
        self._targets.append(file)
        if is_same:
            self._drafts.drop(file)
            return
        if file.is_file():
            if not os.access(file, os.W_OK):
                raise BotrailError(f"{file}: is read-only, so nothing was saved; make it writable, or save elsewhere")
            if reason := self._reason_to_keep(file, named_by_user):
                self._keep(file, reason)
        self._written.append(file)

    def report(self) -> SaveReport:
        """To be called once the drafts have taken their places."""
        for file in self._targets:
            self._files.remember(file)
        for note in self.notes:
            warn(note)
        return SaveReport(self._written, self._kept, self.flattened, self.notes)

    def _reason_to_keep(self, file: Path, named_by_user: bool) -> str | None:
        if self._files.has_changed(file):
            return "was changed by someone else since this scene read it"
        if not (named_by_user or self._files.has_seen(file)):
            return "held something else"
        if file.resolve() in self.commented_packages or (is_text(file) and has_comments(file.read_bytes())):
            return "had comments, which USD cannot keep"
        return None

    def _keep(self, file: Path, reason: str) -> None:
        real = file.resolve()
        names = (real.with_name(f"{real.stem}.backup{number}{real.suffix}") for number in count(1))
        backup = next(name for name in names if not os.path.lexists(name))
        with self._drafts.writing(backup) as draft:
            shutil.copyfile(real, draft)
            draft.chmod(real.stat().st_mode | 0o200)
        self._kept[file] = backup
        self.notes.append(f"{file} {reason}; that version is kept as {backup}")


def has_comments(text: bytes) -> bool:
    """Whether a text layer has a comment after its first line, which is the header."""
    return any(match["comment"] for match in _TOKENS.finditer(text.partition(b"\n")[2]))
