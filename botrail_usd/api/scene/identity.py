"""Parts, and the physical properties of obstacles."""

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any

from botrail_usd.api.scene.base import SceneBase
from botrail_usd.cell import values
from botrail_usd.errors import BotrailError
from botrail_usd.usd.authoring import contacts, identity


def optional(check: Callable[[str, Any], Any], what: str, value: object) -> Any:
    return None if value is None else check(what, value)


def restitution_of(what: str, value: object) -> float | None:
    restitution: float | None = optional(values.not_negative, f"{what}: restitution", value)
    if restitution is not None and restitution > 1:
        raise BotrailError(f"{what}: restitution must be from 0 to 1, not {value!r}")
    return restitution


class IdentityAuthoring(SceneBase):
    """An argument that is left at None keeps the value that the stage has."""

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
        """Marks a thing as a part: an article with a category, a maker and specs, which the bill of materials lists.

        A group that is a part moves as one rigid body. An argument that is left at None keeps the value that the stage
        has.

        Args:
            name: The name of an obstacle, a group, a robot, a device, a sensor or a camera.
            category: The kind of article. It decides whether an obstacle is loose, as a `carton` or a `pallet` is, or
                bolted down, as a `conveyor` or a `structure.fence` is.
            manufacturer: Who makes the article.
            model: The maker's name or number for the article.
            description: Free text for the bill of materials.
            qty: How many articles this one thing stands for; 1 unless stated.
            specs: Figures from the data sheet, such as `payload_kg=3`, which `requirements()` checks the cell against.
                Each is a number, text or a bool. `mass_kg` also sets the part's whole mass.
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
        """Undoes `set_part`. The thing itself stays in the cell.

        Args:
            name: The name of the obstacle, group, robot, device, sensor or camera.
        """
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
        """Sets the physical properties of an obstacle or a group, in place of those that `physics_plan` would derive.

        An argument that is left at None keeps the value that the stage has.

        Args:
            name: The name of the obstacle or group.
            dynamic: True has the engine move it as one rigid body in every physics bake, and False bolts it down.
            mass: The mass in kg, in total with everything that is joined below it. Unless stated, it comes from the
                shapes, at 1000 kg/m³.
            friction: The coefficient of friction; 0.5 unless stated.
            restitution: How much it bounces, from 0 (not at all) to 1 (with no loss).
            linear_damping: The rate at which its velocity decays, in 1/s.
            angular_damping: The rate at which its spin decays, in 1/s.
            contact_stiffness: Makes the surface soft: each contact point is a spring of this stiffness, in N/m. 0 makes
                the surface rigid again.
            contact_damping: The damping of that spring, in N·s/m.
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
        """Switches the collisions of an obstacle or a group on or off.

        With them off, it is still drawn and rides belts.

        Args:
            name: The name of the obstacle or group.
            enabled: Whether it collides.
        """
        enabled = values.flag(f"set_obstacle_enabled({name!r}): enabled", enabled)
        with self._editing() as editor:
            identity.set_body(editor, editor.obstacle(name, "set_obstacle_enabled"), enabled=enabled)

    def set_obstacle_walkable(self, name: str, walkable: bool = True) -> None:
        """Marks an obstacle or a group as a floor.

        A floor is bolted down, and a vehicle drives on it without colliding.

        Args:
            name: The name of the obstacle or group.
            walkable: Whether it is a floor.
        """
        walkable = values.flag(f"set_obstacle_walkable({name!r}): walkable", walkable)
        with self._editing() as editor:
            identity.set_body(editor, editor.obstacle(name, "set_obstacle_walkable"), walkable=walkable)

    def allow_contact(self, a: str | Iterable[str], b: str | Iterable[str]) -> None:
        """Lets two things touch and overlap, as the jaws of a vise and the blank that they clamp.

        Their contact is then no incident, no `DeviceCollision` or `RobotCollision`, and no obstacle to a planned
        motion. An engine still keeps them from passing through each other.

        Args:
            a: A name, or several: of an obstacle, a group, a robot, a link as `robot/link`, a device, which stands for
                the obstacles that it moves, or `ground`.
            b: The other side, named in the same way.
        """
        with self._editing() as editor:
            contacts.allow(editor, a, b)

    def disallow_contact(self, a: str | Iterable[str], b: str | Iterable[str]) -> None:
        """Undoes `allow_contact`.

        Args:
            a: One side, as it was given to `allow_contact`.
            b: The other side.
        """
        with self._editing() as editor:
            contacts.disallow(editor, a, b)


def _spec(what: str, key: str, value: object) -> float | str | bool:
    if key == "mass_kg":
        return values.positive(what, value)
    if isinstance(value, str | bool):
        return str(value) if isinstance(value, str) else value
    return int(value) if isinstance(value, Integral) and abs(int(value)) < 2**63 else values.number(what, value)
