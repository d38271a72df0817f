"""Finds the edits that a stronger opinion hides."""

from collections.abc import Sequence

from pxr import Sdf, Usd

from botrail_usd.usd.core.specs import Write
from botrail_usd.usd.stage.layer_files import layer_name
from botrail_usd.usd.stage.stage_copy import has_content

_NAMES_SHOWN = 3
_ORDERED_SCHEMAS = ("BotrailStepAPI", "BotrailRepeatAPI", "BotrailLoopAPI", "BotrailBranchAPI", "BotrailWaypointAPI")


def may_be_hidden(stage: Usd.Stage) -> bool:
    """Whether any opinion can be stronger than the edit target's."""
    target = stage.GetEditTarget()
    if not target.GetMapFunction().isIdentityPathMapping:
        return True
    if target.GetLayer() == stage.GetRootLayer():
        return has_content(stage.GetSessionLayer())
    return bool(target.GetLayer() != stage.GetSessionLayer())


def hidden_edits(stage: Usd.Stage, writes: Sequence[Write]) -> list[str]:
    """One message for each pair of an edited layer and a layer that hides some of its edits."""
    hidden: dict[tuple[Sdf.Layer, Sdf.Layer], list[str]] = {}
    for write in dict.fromkeys(writes):
        if write.layer and (stronger := _hiding_layer(stage, write)):
            what = f"{write.path.StripAllVariantSelections()}{'' if write.path.IsPropertyPath() else f' ({write.key})'}"
            hidden.setdefault((write.layer, stronger), []).append(what)
    messages = [_message(stage, edited, stronger, names) for (edited, stronger), names in hidden.items()]
    return messages + list(dict.fromkeys(filter(None, (_out_of_order(stage, write) for write in writes))))


def _out_of_order(stage: Usd.Stage, write: Write) -> str | None:
    """USD puts the children of a weaker layer first, so a step that is appended there does not come last."""
    prim = stage.GetPrimAtPath(write.path.StripAllVariantSelections()) if write.schema in _ORDERED_SCHEMAS else None
    if not prim:
        return None
    siblings = prim.GetParent().GetChildren()
    stronger = (each.GetPrimStack()[-1].layer for each in reversed(siblings[siblings.index(prim) + 1 :]))
    if (layer := next(stronger, write.layer)) == write.layer:
        return None
    return (
        f"what is added to {prim.GetParent().GetPath()} in {_named(stage, write.layer)} comes before what "
        f"{_named(stage, layer)} has there, and not at the end; add it in that layer, with scene.edit(layer=...)"
    )


def _hiding_layer(stage: Usd.Stage, write: Write) -> Sdf.Layer | None:
    ours = write.layer.GetObjectAtPath(write.path)
    composed = stage.GetObjectAtPath(write.path.StripAllVariantSelections())
    if not (ours and composed) or (write.key == "active" and not composed.IsDefined()):
        return None
    stack = composed.GetPropertyStack() if write.path.IsPropertyPath() else composed.GetPrimStack()
    if ours not in stack:
        return None
    for spec in stack[: stack.index(ours)]:
        if write.key == "default" and spec.HasInfo("timeSamples"):
            return spec.layer
        if spec.HasInfo(write.key) and _differs(composed, ours, spec, write):
            return spec.layer
        if spec.HasInfo(write.key) and write.key not in ("apiSchemas", "targetPaths"):
            return None
    return None


def _differs(composed: Usd.Object, ours: Sdf.Spec, stronger: Sdf.Spec, write: Write) -> bool:
    if write.key == "targetPaths":
        return list(composed.GetTargets()) != list(ours.targetPathList.explicitItems)
    if write.key == "apiSchemas":
        wanted = write.schema in ours.GetInfo("apiSchemas").GetAddedOrExplicitItems()
        return wanted != (write.schema in composed.GetPrimTypeInfo().GetAppliedAPISchemas())
    return bool(stronger.GetInfo(write.key) != ours.GetInfo(write.key))


def _named(stage: Usd.Stage, layer: Sdf.Layer) -> str:
    return "the session layer" if layer == stage.GetSessionLayer() else layer_name(layer)


def _message(stage: Usd.Stage, edited: Sdf.Layer, stronger: Sdf.Layer, names: list[str]) -> str:
    rest = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return (
        f"an edit in {_named(stage, edited)} has no effect, because {_named(stage, stronger)} has a stronger "
        f"opinion on {', '.join(names[:_NAMES_SHOWN])}{rest}; make the edit there, with scene.edit(layer=...)"
    )
