"""Writes what happened in a bake below /Bake, for viewers that have only USD, and shows it on the cell's own prims.

Properties are `bake:*`, not ours, so that a baked layer still opens as a cell. Arrays of times are in seconds.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from pxr import Gf, Sdf, Vt

from botrail_usd.folding.plan import PhysicsPlan
from botrail_usd.recording.recording import Recording
from botrail_usd.usd.core import specs
from botrail_usd.usd.core.specs import Types

ROOT = Sdf.Path("/Bake")
_ZONE_OPACITY = 0.2
_OFF, _ON = Gf.Vec3f(0.9, 0.15, 0.1), Gf.Vec3f(0.1, 0.9, 0.2)


class BakeMetadataWriter:
    def __init__(self, layer: Sdf.Layer, recording: Recording, fps: float) -> None:
        self._layer, self._recording, self._fps = layer, recording, fps

    def write(self, plan: PhysicsPlan | None) -> None:
        if self._layer.GetPrimAtPath(ROOT):
            del self._layer.pseudoRoot.nameChildren[ROOT.name]
        recording = self._recording
        self._group(ROOT, duration=(Types.Double, recording.duration), engine=(Types.String, recording.engine or ""))
        self._lanes()
        self._programs()
        self._robots()
        self._plan(plan)
        self._contacts()
        self._incidents()
        self._light_sensors()
        self._clear_zones()

    def _lanes(self) -> None:
        self._group("Lanes")
        for index, lane in enumerate(self._recording.lanes.values()):
            spec = self._group(f"Lanes/lane_{index}", name=(Types.String, lane.name), kind=(Types.String, lane.kind))
            self._spans(spec, lane.high_spans())
            self._sample(spec, "bake:value", Types.Bool, lane.edges)

    def _programs(self) -> None:
        self._group("Programs")
        for index, (name, spans) in enumerate(self._recording.spans_by_program.items()):
            steps = (Types.StringArray, [span.name for span in spans])
            spec = self._group(f"Programs/program_{index}", name=(Types.String, name), steps=steps)
            self._spans(spec, [(span.start, span.end) for span in spans])
            active = [(span.start, span.name) for span in spans] + [(spans[-1].end if spans else 0.0, "")]
            self._sample(spec, "bake:activeStep", Types.String, active)

    def _robots(self) -> None:
        self._group("Robots")
        dt = self._recording.dt
        for index, (name, busy) in enumerate(self._recording.busy.items()):
            spec = self._group(f"Robots/robot_{index}", name=(Types.String, name))
            self._spans(spec, [(start * dt, end * dt) for start, end in busy])

    def _plan(self, plan: PhysicsPlan | None) -> None:
        cell = self._recording.fold.cell
        self._group("Plan", warnings=(Types.StringArray, plan.warnings if plan else []))
        for index, row in enumerate(plan.rows if plan else ()):
            texts = {"name": row["name"], "kind": row["kind"], "reason": row["reason"]}
            figures = {key: (Types.String, text) for key, text in texts.items()}
            spec = self._group(f"Plan/row_{index}", massKg=(Types.Double, row["mass_kg"] or 0.0), **figures)
            if row["kind"] == "robot":
                paths = [link.path for link in cell.robots[row["name"]].model.links]
            else:
                paths = [cell.tree.nodes[cell.tree.index[member]].path for member in row["members"]]
            specs.set_targets(spec, "bake:prims", map(Sdf.Path, paths))

    def _contacts(self) -> None:
        contacts = self._recording.contacts()
        spec = self._group(
            "Contacts",
            a=(Types.StringArray, [contact["a"] for contact in contacts]),
            b=(Types.StringArray, [contact["b"] for contact in contacts]),
            peakForces=(Types.DoubleArray, [contact["peak_force"] for contact in contacts]),
            positions=(Types.Point3dArray, [Gf.Vec3d(*contact["position"]) for contact in contacts]),
        )
        self._spans(spec, [(contact["start"], contact["end"]) for contact in contacts])

    def _incidents(self) -> None:
        self._group("Incidents")
        cell = self._recording.fold.cell
        paths = {name: device.path for name, device in cell.devices.items()}
        for name, robot in cell.robots.items():
            paths[name] = robot.path
            for joint, link in zip(robot.model.joints, robot.model.links[1:], strict=True):
                paths[f"{name}/{joint.name}"] = link.path
            paths |= {f"{name}/{link.name}": link.path for link in robot.model.links}
        for index, incident in enumerate(self._recording.incidents):
            texts = {key: getattr(incident, key) or "" for key in ("kind", "a", "b", "step", "message")}
            spec = self._group(f"Incidents/incident_{index}", **{key: (Types.String, texts[key]) for key in texts})
            self._spans(spec, [(incident.t, incident.end)])
            names = filter(None, (incident.a, incident.b))
            found = (cell.tree.nodes[cell.tree.index[n]].path if n in cell.tree.index else paths.get(n) for n in names)
            specs.set_targets(spec, "bake:prims", map(Sdf.Path, dict.fromkeys(filter(None, found))))

    def _light_sensors(self) -> None:
        """A sensor is green while on. It stays a guide, so that no camera sees it."""
        for name, sensor in self._recording.fold.cell.sensors.items():
            spec = self._layer.GetPrimAtPath(sensor.path)
            if spec and spec.typeName in ("Cube", "BasisCurves"):
                # Colours would blend between samples, so the old one is held until just before each edge.
                edges = self._recording.lanes[name].edges
                held = [(t - 1e-3 / self._fps, not on) for t, on in edges[1:] if t > 0]
                colors = [(t, Vt.Vec3fArray([_ON if on else _OFF])) for t, on in (*held, *edges)]
                self._sample(spec, "primvars:displayColor", Types.Color3fArray, colors)

    def _clear_zones(self) -> None:
        """A hand-written zone is opaque, and with guides on would hide what it carries."""
        cell = self._recording.fold.cell
        for path in [sensor.path for sensor in cell.sensors.values()] + [each.path for each in cell.devices.values()]:
            spec = self._layer.GetPrimAtPath(path)
            if spec and spec.typeName == "Cube" and "primvars:displayOpacity" not in spec.attributes:
                specs.set_attribute(spec, "primvars:displayOpacity", Types.FloatArray, [_ZONE_OPACITY])

    def _group(self, path: str | Sdf.Path, **values: tuple[Sdf.ValueTypeName, Any]) -> Sdf.PrimSpec:
        spec = specs.define(self._layer, Sdf.Path(path).MakeAbsolutePath(ROOT), "Scope")
        for name, (type_name, value) in values.items():
            specs.set_attribute(spec, f"bake:{name}", type_name, value)
        return spec

    def _spans(self, spec: Sdf.PrimSpec, spans: Sequence[tuple[float, float]]) -> None:
        specs.set_attribute(spec, "bake:starts", Types.DoubleArray, [start for start, _ in spans])
        specs.set_attribute(spec, "bake:ends", Types.DoubleArray, [end for _, end in spans])

    def _sample(
        self, spec: Sdf.PrimSpec, name: str, kind: Sdf.ValueTypeName, samples: Iterable[tuple[float, Any]]
    ) -> None:
        """Of samples at one time, the last counts."""
        by_code = {round(t * self._fps, 6): value for t, value in samples}
        attribute = specs.set_attribute(spec, name, kind, by_code[min(by_code)])
        attribute.ClearInfo("timeSamples")
        for code, value in by_code.items():
            self._layer.SetTimeSample(attribute.path, code, value)
