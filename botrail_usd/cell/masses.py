"""What a stage states of masses, and the one way in which that becomes the inertia of a prop or a link."""

from dataclasses import dataclass, replace

import numpy as np

from botrail_usd.geometry.mass import combine, shape_inertial, with_centre, with_mass
from botrail_usd.geometry.shapes import Collider, Inertial
from botrail_usd.geometry.transforms import IDENTITY, Floats, Pose


@dataclass(frozen=True, eq=False)
class StatedMass:
    """What a `MassAPI` says, in its owner's axes. A figure that it does not state is None.

    Attributes:
        mass: In kg.
        density: In kg/m³.
        centre: (3,): the centre of mass, in metres.
        inertia: (3, 3): the inertia about that centre, in kg·m².
    """

    mass: float | None = None
    density: float | None = None
    centre: Floats | None = None
    inertia: Floats | None = None


UNSTATED = StatedMass()


@dataclass(frozen=True, eq=False)
class MassPiece:
    """A prim of a body, as far as its mass goes.

    Attributes:
        pose: (7,): its frame in that of the piece above it.
        stated: What its `MassAPI` says. A mass is the total of its colliders and its pieces.
        colliders: Its own shapes, in its frame.
        pieces: The pieces below it.
    """

    pose: Pose
    stated: StatedMass
    colliders: tuple[Collider, ...] = ()
    pieces: tuple["MassPiece", ...] = ()

    def inertial(self, density: float | None = None) -> Inertial | None:
        """In its own frame, or None if it has no shape. `density` is the one that is stated above it."""
        density = self.stated.density or density
        parts = []
        if own := shape_inertial(_at_density(collider, density) for collider in self.colliders):
            parts.append((IDENTITY, own))
        for piece in self.pieces:
            if inertial := piece.inertial(density):
                parts.append((piece.pose, inertial))
        return _as_stated(combine(parts), self.stated) if parts else None

    @property
    def states_weight(self) -> bool:
        """Whether a mass or a density is stated on it or below it."""
        return bool(self.stated.mass or self.stated.density) or any(piece.states_weight for piece in self.pieces)


def _as_stated(inertial: Inertial, stated: StatedMass) -> Inertial:
    if stated.mass is not None:
        inertial = with_mass(inertial, stated.mass)
    if stated.centre is not None:
        inertial = with_centre(inertial, np.asarray(stated.centre))
    if stated.inertia is not None:
        inertial = replace(inertial, inertia=stated.inertia)
    return inertial


def _at_density(collider: Collider, density: float | None) -> Collider:
    if density is None:
        return collider
    return replace(collider, material=replace(collider.material, density=density))
