"""Which prims of a stage have changed."""

from collections.abc import Iterable

from pxr import Usd


class ChangedPrims:
    """The paths of the prims that have changed. All that is below such a prim counts as changed too.

    Attributes:
        paths: Those paths.
        leading: Those paths, and the paths of all prims above them.
    """

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.leading: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self.paths)

    @property
    def is_everything(self) -> bool:
        return "/" in self.paths

    def add(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.paths.add(path)
            while path and path not in self.leading:
                self.leading.add(path)
                path = path.rpartition("/")[0]
            self.leading.add("/")

    def reaches(self, paths: Iterable[str]) -> bool:
        """Whether anything has changed at, above or below one of the paths."""
        return any(path in self.leading or self.covers(path) for path in paths)

    def covers(self, path: str) -> bool:
        """Whether the prim, or one above it, has changed."""
        while path and path not in self.paths:
            path = path.rpartition("/")[0]
        return bool(path) or self.is_everything


def changed_paths(notice: Usd.Notice.ObjectsChanged) -> set[str]:
    """The prims that a notice tells of. A change to what instances share, or to an asset's location, is one to `/`."""
    if notice.GetResolvedAssetPathsResyncedPaths():
        return {"/"}
    # A prim with no changed field has only gained or lost an empty `over`.
    details = (
        path for path in notice.GetChangedInfoOnlyPaths() if path.IsPropertyPath() or notice.HasChangedFields(path)
    )
    prims = {path.GetAbsoluteRootOrPrimPath() for path in (*notice.GetResyncedPaths(), *details)}
    return {"/" if Usd.Prim.IsPathInPrototype(path) else path.pathString for path in prims}
