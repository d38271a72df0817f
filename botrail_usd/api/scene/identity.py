"""Parts, and the physical properties of obstacles."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

from botrail_usd.api.scene.base import SceneBase
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.usd.authoring import identity


def optional(check: Callable[[str, Any], Any], what: str, value: object) -> Any:
    return None if value is None else check(what, value)


def restitution_of(what: str, value: object) -> float | None:
    restitution = optional(values.not_negative, f"{what}: restitution", value)
    if restitution is not None and restitution > 1:
        raise BotrailError(f"{what}: restitution must be from 0 to 1, not {value!r}")
    return restitution


class IdentityAuthoring(SceneBase):
    """An argument left at None keeps what the stage says."""

    def set_part(
        self,
        name: str,
        *,
        category: str | None = None,
        manufacturer: str | None = None,
        model: str | None = None,
        description: str | None = None,
        qty: int | None = None,
        **specs: float | str | bool,
    ) -> None:
        """Says what an obstacle, a group, a robot, a device, a sensor or a camera is.

        A group that is a part is one rigid unit. `category` decides whether it is loose (`carton`, `pallet`) or
        bolted down (`conveyor`, `structure.fence`). Other keywords are its specs; `mass_kg` is its whole mass.
        """
        what = f"part {name!r}"
        texts = {"category": category, "manufacturer": manufacturer, "model": model, "description": description}
        for key, text in texts.items():
            if not isinstance(text, str | None):
                raise BotrailError(f"{what}: {key} must be text, not {text!r}")
        for key, written in (texts | specs).items():
            values.name(f"{what}: each spec's key", key)
            if isinstance(written, str) and written.encode(errors="replace").decode() != written:
                raise BotrailError(f"{what}: {key} is {written!r}, which is not valid Unicode")
        stated = {**texts, "quantity": None if qty is None else values.whole(f"{what}: qty", qty, 1)}
        figures = {key: _spec(f"{what}: {key}", key, value) for key, value in specs.items() if value is not None}
        with self._editing() as editor:
            identity.set_part(editor, editor.part_path(name), stated, figures)

    def remove_part(self, name: str) -> None:
        """Takes the part's identity away, and leaves the thing itself."""
        with self._editing() as editor:
            identity.remove_part(editor, editor.part_path(name))

    def set_physics(
        self,
        name: str,
        dynamic: bool | None = None,
        mass: float | None = None,
        friction: float | None = None,
        restitution: float | None = None,
        linear_damping: float | None = None,
        angular_damping: float | None = None,
        *,
        contact_stiffness: float | None = None,
        contact_damping: float | None = None,
    ) -> None:
        """Overrides what the physics plan would make of an obstacle or a group.

        `dynamic=True` makes it a unit of the engine's in either scope, and `dynamic=False` bolts it down. `mass` is
        in kg, for it and all that is joined below it. Damping is a decay rate in 1/s. `contact_stiffness` (N/m) and
        `contact_damping` (N·s/m) make each contact point a spring and a damper; a stiffness of 0 is rigid again.
        """
        what = f"set_physics({name!r})"
        dynamic = optional(values.flag, f"{what}: dynamic", dynamic)
        mass = optional(values.positive, f"{what}: mass", mass)
        friction = optional(values.not_negative, f"{what}: friction", friction)
        restitution = restitution_of(what, restitution)
        linear = optional(values.not_negative, f"{what}: linear_damping", linear_damping)
        angular = optional(values.not_negative, f"{what}: angular_damping", angular_damping)
        stiffness = optional(values.not_negative, f"{what}: contact_stiffness", contact_stiffness)
        damping = optional(values.not_negative, f"{what}: contact_damping", contact_damping)
        with self._editing() as editor:
            path = editor.obstacle(name, "set_physics")
            if any(figure is not None for figure in (friction, restitution, stiffness, damping)):
                identity.set_material(editor, path, friction, restitution, stiffness, damping)
            if dynamic is not None:
                identity.set_dynamic(editor, path, dynamic)
            if mass is not None:
                identity.set_mass(editor, path, mass)
            identity.set_body(editor, path, linearDamping=linear, angularDamping=angular)

    def set_obstacle_enabled(self, name: str, enabled: bool) -> None:
        """Switches the collisions of an obstacle or a group. A disabled one is still drawn, and still rides belts."""
        enabled = values.flag(f"set_obstacle_enabled({name!r}): enabled", enabled)
        with self._editing() as editor:
            identity.set_body(editor, editor.obstacle(name, "set_obstacle_enabled"), enabled=enabled)

    def set_obstacle_walkable(self, name: str, walkable: bool = True) -> None:
        """Marks a floor: it is bolted down, and vehicles drive on it."""
        walkable = values.flag(f"set_obstacle_walkable({name!r}): walkable", walkable)
        with self._editing() as editor:
            identity.set_body(editor, editor.obstacle(name, "set_obstacle_walkable"), walkable=walkable)


def _spec(what: str, key: str, value: object) -> float | str | bool:
    if key == "mass_kg":
        return values.positive(what, value)
    if isinstance(value, str | bool):
        return str(value) if isinstance(value, str) else value
    return int(value) if isinstance(value, Integral) and abs(int(value)) < 2**63 else values.number(what, value)
