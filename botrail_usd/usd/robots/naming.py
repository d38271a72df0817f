"""Names for links and joints whose prims may share one."""

from collections.abc import Container, Sequence

from pxr import Sdf

from botrail_usd.usd.core.names import from_identifier


def distinct_names(paths: Sequence[Sdf.Path]) -> list[str]:
    """The first keeps its name. A later one is prefixed with the prim at which its path parts from the first's."""
    first: dict[str, Sdf.Path] = {}
    taken, names = {from_identifier(path.name) for path in paths}, []
    for path in paths:
        name = from_identifier(path.name)
        if first.setdefault(name, path) != path:
            fork = path.GetPrefixes()[
                min(path.GetCommonPrefix(first[name]).pathElementCount, path.pathElementCount - 1)
            ]
            name = unused(f"{from_identifier(fork.name)}_{name}", taken)
            taken.add(name)
        names.append(name)
    return names


def unused(name: str, taken: Container[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
