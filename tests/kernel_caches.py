"""Deletes the numba caches that are older than something that was compiled into them.

numba looks only at the file that a kernel is in. A kernel also holds a copy of each kernel that it calls and of each
constant that it reads, and those may be in other files. The sources are read here, and not imported.
"""

import ast
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_KERNEL_DECORATOR = re.compile(r"(?:\w+\.)?(?:njit|\w*kernel)\b")


def delete_stale_caches(package: Path) -> list[Path]:
    """Returns the source files in `package` whose caches were deleted."""
    sources = _Sources(package.parent)
    stale = []
    for file in sorted(package.rglob("*.py")):
        cached = list(_cache_folder(file).glob(f"{file.stem}.*.nb[ic]"))
        if not cached:
            continue
        last_edit = max((source.stat().st_mtime_ns for source in sources.compiled_into(file)), default=0)
        if any(entry.stat().st_mtime_ns < last_edit for entry in cached):
            stale.append(file)
            for entry in cached:
                entry.unlink(missing_ok=True)
    return stale


def _cache_folder(file: Path) -> Path:
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    if not chosen:
        return file.parent / "__pycache__"
    from numba.core.caching import UserProvidedCacheLocator

    return Path(chosen, UserProvidedCacheLocator.get_suitable_cache_subpath(str(file)))


class _Sources:
    """The modules below the folder `root`."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._statements = cache(_statements_by_name)

    def compiled_into(self, file: Path) -> set[Path]:
        """The other files that define something that the kernels of `file` use, however indirectly."""
        waiting = [(file, name) for name, nodes in self._statements(file).items() if any(map(_is_kernel, nodes))]
        seen = set(waiting)
        while waiting:
            used = set(self._used_by(*waiting.pop())) - seen
            seen |= used
            waiting += used
        return {source for source, _ in seen} - {file}

    def _used_by(self, file: Path, dotted: str) -> Iterator[tuple[Path, str]]:
        """The file and name of each thing that the definition of a name, such as `dot` or `limits.GAP`, mentions."""
        name, _, attribute = dotted.partition(".")
        for node in self._statements(file).get(name, ()):
            if not isinstance(node, ast.ImportFrom):
                yield from ((file, mentioned) for mentioned in _mentions(node))
                continue
            original = next(alias.name for alias in node.names if (alias.asname or alias.name) == name)
            if module := self._file(f"{node.module}.{original}"):
                yield module, attribute
            elif module := self._file(str(node.module)):
                yield module, original

    def _file(self, module: str) -> Path | None:
        path = self._root.joinpath(*module.split("."))
        return next((file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()), None)


def _statements_by_name(file: Path) -> dict[str, list[ast.stmt]]:
    """The top-level statements that bind each name. A file that does not parse is left for its tests to report."""
    try:
        body = ast.parse(file.read_bytes()).body
    except SyntaxError:
        return {}
    found: dict[str, list[ast.stmt]] = {}
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names = [node.name]
        elif isinstance(node, ast.ImportFrom):
            names = [alias.asname or alias.name for alias in node.names]
        else:
            names = [part.id for part in ast.walk(node) if isinstance(part, ast.Name) and type(part.ctx) is ast.Store]
        for name in names:
            found.setdefault(name, []).append(node)
    return found


def _is_kernel(node: ast.stmt) -> bool:
    decorators = getattr(node, "decorator_list", ())
    return any(_KERNEL_DECORATOR.match(ast.unparse(decorator)) for decorator in decorators)


def _mentions(node: ast.AST) -> Iterator[str]:
    """Each `name` and `name.attribute` in the code. Annotations are left out, as numba does not read them."""
    if isinstance(node, ast.Name):
        yield node.id
    elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        yield f"{node.value.id}.{node.attr}"
    else:
        annotations = getattr(node, "annotation", None), getattr(node, "returns", None)
        for child in ast.iter_child_nodes(node):
            if child not in annotations:
                yield from _mentions(child)
