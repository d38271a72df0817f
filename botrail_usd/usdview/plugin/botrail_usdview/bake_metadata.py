"""Reads the /Bake prims. Times are in seconds."""

from typing import Any, NamedTuple

from pxr import Sdf, Usd


class StepRow(NamedTuple):
    start: float
    end: float
    label: str


class ChartTrack(NamedTuple):
    name: str
    kind: str
    spans: list[StepRow]
    prim: Usd.Prim

    def state(self, frame: Usd.TimeCode, seconds: float) -> str:
        if self.kind == "program":
            return self.prim.GetAttribute("bake:activeStep").Get(frame) or ""
        if self.kind == "incident":
            return next((span.label for span in self.spans if span.start <= seconds <= span.end), "")
        if self.kind == "robot":
            return "busy" if any(span.start <= seconds < span.end for span in self.spans) else ""
        return "on" if self.prim.GetAttribute("bake:value").Get(frame) else ""


class PlanEntry(NamedTuple):
    name: str
    kind: str
    mass_kg: float | None
    reason: str
    paths: list[Sdf.Path]


class Contact(NamedTuple):
    a: str
    b: str
    start: float
    end: float
    peak_force: float


class IncidentRow(NamedTuple):
    kind: str
    start: float
    end: float
    message: str
    paths: list[Sdf.Path]


class BakeMetadata(NamedTuple):
    duration: float
    engine: str
    tracks: list[ChartTrack]
    plan: list[PlanEntry]
    warnings: list[str]
    contacts: list[Contact]
    incidents: list[IncidentRow]


def read_bake_metadata(stage: Usd.Stage | None) -> BakeMetadata | None:
    if not stage or (duration := _value(bake := stage.GetPrimAtPath("/Bake"), "duration")) is None:
        return None
    contacts = bake.GetChild("Contacts")
    columns = (_value(contacts, name, []) for name in ("a", "b", "starts", "ends", "peakForces"))
    incidents = [_incident(prim) for prim in _children(bake, "Incidents")]
    marks = [StepRow(each.start, each.end, each.kind) for each in incidents]
    return BakeMetadata(
        duration,
        _value(bake, "engine", ""),
        [
            *([ChartTrack("incidents", "incident", marks, bake)] if marks else []),
            *(_track(prim, "program") for prim in _children(bake, "Programs")),
            *(_track(prim, "robot") for prim in _children(bake, "Robots")),
            *(_track(prim, _value(prim, "kind", "signal")) for prim in _children(bake, "Lanes")),
        ],
        [_plan_row(prim) for prim in _children(bake, "Plan")],
        list(_value(bake.GetChild("Plan"), "warnings", [])),
        [Contact(*fields) for fields in zip(*columns, strict=False)],
        incidents,
    )


def _incident(prim: Usd.Prim) -> IncidentRow:
    involved = prim.GetRelationship("bake:prims")
    return IncidentRow(
        _value(prim, "kind", ""),
        _value(prim, "starts", [0.0])[0],
        _value(prim, "ends", [0.0])[0],
        _value(prim, "message", ""),
        involved.GetTargets() if involved else [],
    )


def _track(prim: Usd.Prim, kind: str) -> ChartTrack:
    starts, ends = _value(prim, "starts", []), _value(prim, "ends", [])
    labels = _value(prim, "steps", [""] * len(starts))
    return ChartTrack(
        _value(prim, "name", ""), kind, [StepRow(*span) for span in zip(starts, ends, labels, strict=False)], prim
    )


def _plan_row(prim: Usd.Prim) -> PlanEntry:
    members = prim.GetRelationship("bake:prims")
    return PlanEntry(
        _value(prim, "name", ""),
        _value(prim, "kind", ""),
        _value(prim, "massKg"),
        _value(prim, "reason", ""),
        members.GetTargets() if members else [],
    )


def _children(bake: Usd.Prim, name: str) -> list[Usd.Prim]:
    scope = bake.GetChild(name)
    return scope.GetChildren() if scope else []


def _value(prim: Usd.Prim, name: str, default: Any = None) -> Any:
    value = prim.GetAttribute(f"bake:{name}").Get() if prim else None
    return default if value is None else value
