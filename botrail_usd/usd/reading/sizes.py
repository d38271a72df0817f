"""Refuses a stage that is too large, without visiting each copy of what is instanced."""

from pxr import Sdf, Usd

from botrail_usd.errors import TooLarge
from botrail_usd.limits import MAX_PRIMS
from botrail_usd.usd.core import schema


def check_prim_count(stage: Usd.Stage) -> None:
    sizes: dict[Usd.Prim, int] = {}

    def size(root: Usd.Prim) -> int:
        if root not in sizes:
            sizes[root] = sum(size(prim.GetPrototype()) if prim.IsInstance() else 1 for prim in Usd.PrimRange(root))
        return sizes[root]

    _check("the stage", size(stage.GetPseudoRoot()) - 1)


def check_instancer_size(instancer: Usd.Prim, children: object, so_far: int) -> None:
    """Counts the prims that its instances stand for, through nested instancers too, on top of those `so_far`."""
    sizes: dict[Sdf.Path, int | None] = {}

    def size(prim: Usd.Prim) -> int:
        path = prim.GetPath()
        if path not in sizes:
            sizes[path] = None
            if prim.GetTypeName() == "PointInstancer":
                prototypes = map(prim.GetStage().GetPrimAtPath, schema.targets(prim, "prototypes"))
                each = {index: size(prototype) for index, prototype in enumerate(prototypes) if prototype}
                sizes[path] = 1 + sum(each.get(index, 0) for index in schema.authored(prim, "protoIndices") or [])
            else:
                sizes[path] = 1 + sum(map(size, prim.GetFilteredChildren(children)))
        if (found := sizes[path]) is None:
            raise TooLarge(f"{instancer.GetPath()}: {path} is part of its own prototype; correct `prototypes`")
        return found

    _check(f"with the instances of {instancer.GetPath()}, the stage", so_far + size(instancer))


def _check(what: str, count: int) -> None:
    if count > MAX_PRIMS:
        raise TooLarge(
            f"{what} has {count:,} prims, and the limit is {MAX_PRIMS:,}; deactivate what the cell does not need"
        )
