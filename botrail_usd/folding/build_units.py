"""Makes a unit of each component of the folding graph, and works out what holds it still."""

from dataclasses import replace
from itertools import compress

import numpy as np

from botrail_usd.cell.cell import Cell
from botrail_usd.cell.devices.conveyor import Conveyor
from botrail_usd.cell.dynamics import AT_REST, PLAIN_BODY, BodyDynamics
from botrail_usd.cell.indices import NodeIndex
from botrail_usd.cell.mounts import OnDevice
from botrail_usd.cell.movers import MoverLaw
from botrail_usd.cell.obstacles import NO_PARENT, Node
from botrail_usd.cell.tree import Tree
from botrail_usd.errors import BotrailError
from botrail_usd.folding.breakables import breaking_joints
from botrail_usd.folding.claims import Claims, Grasp, gather_claims
from botrail_usd.folding.graph import Component, FoldGraph
from botrail_usd.folding.units import Fold, Unit, moving_joints


def fold_units(cell: Cell) -> Fold:
    claims = gather_claims(cell)
    _claim_cleats(cell, claims)
    anchored = {joint.nodes[0] for joint in cell.joints if joint.is_fixed and len(joint.nodes) == 1}
    jointed = {node for joint in moving_joints(cell) for node in joint.nodes}
    found = FoldGraph(cell, claims).components()
    return Fold(cell, tuple(_unit(cell.tree, claims, anchored, jointed, component) for component in found))


def fold_for_physics(fold: Fold) -> Fold:
    """The fold in which the two sides of a fixed joint that can break are units of their own."""
    joints = breaking_joints(fold)
    return fold if joints is None else fold_units(replace(fold.cell, joints=joints))


def _claim_cleats(cell: Cell, claims: Claims) -> None:
    """Scenery that does not collide rides a belt even if it is filed under the conveyor, which is bolted down."""
    tree = cell.tree
    switched_off = (i for i in tree.obstacles if not (tree.nodes[i].enabled or tree.nodes[i].is_trigger))
    scenery = [i for i in switched_off if _in_equipment(tree, i, claims)]
    origins = np.array([tree.nodes[index].pose[:3] for index in scenery]).reshape(-1, 3)
    for belt in cell.devices_of(Conveyor):
        if belt.body:
            continue
        for index in compress(scenery, belt.contains(origins)):
            claims.rules[index] = f"scenery on {belt.name}"
            claims.occasions[index].append((index,))


def _in_equipment(tree: Tree, index: NodeIndex, claims: Claims) -> bool:
    while index != NO_PARENT and index not in claims.rules:
        node = tree.nodes[index]
        if node.stands_alone:
            return False
        if node.part and node.part.is_equipment:
            return True
        index = node.parent
    return False


def _unit(tree: Tree, claims: Claims, anchored: set[NodeIndex], jointed: set[NodeIndex], component: Component) -> Unit:
    nodes = tree.nodes
    members = []
    has_colliders = False
    is_trigger = True
    is_plain = True
    for index in component.nodes:
        node = nodes[index]
        if node.collider:
            members.append(index)
            has_colliders |= bool(node.collision_api)
            is_trigger &= node.is_trigger
        if node.mover or node.dynamics is not PLAIN_BODY:
            is_plain = False
    declared = set()
    grasps: list[Grasp] = []
    equipment = None
    mount = None
    pool = None
    for root in component.roots:
        node = nodes[root]
        declared.add(node.rigid_body)
        grasps += claims.grasps.get(root, ())
        if equipment is None and node.part and node.part.is_equipment:
            equipment = f"equipment ({node.part.category})"
        mount = mount or claims.mounts.get(root)
        pool = pool or claims.pools.get(root)
    is_dynamic = "dynamic" in declared
    not_simulated = None
    if "kinematic" in declared:
        not_simulated = "kinematic rigid body"
    elif has_colliders and not is_dynamic:
        not_simulated = "static collider"
    bolted = "trigger volume" if is_trigger and not is_dynamic else _bolted(tree, component, anchored, is_dynamic)
    mover = None if is_plain else _mover(tree, claims, component)
    if mover:
        bolted = f"mover ({mover.law} law)"
    if mount:
        # What a robot holds goes where the robot goes, whatever else is said of it.
        bolted = f"moved by {mount.device}" if isinstance(mount, OnDevice) else None
        equipment = None
        not_simulated = None
    named = _named_after(tree, component)
    return Unit(
        name=nodes[named].name,
        pose=tree.pose_of(named),
        roots=component.roots,
        nodes=component.nodes if named == component.nodes[0] else tuple(dict.fromkeys((named, *component.nodes))),
        members=tuple(members),
        solid=tuple(tree.solid_among(members)),
        reason=", ".join(component.rules),
        bolted=bolted,
        equipment=equipment,
        not_simulated=not_simulated,
        declared_dynamic=is_dynamic,
        grasps=tuple(dict.fromkeys(grasps)) if grasps else (),
        mount=mount,
        pool=pool,
        jointed=not jointed.isdisjoint(component.nodes),
        mover=mover,
        dynamics=PLAIN_BODY if is_plain else _dynamics([nodes[index] for index in component.nodes]),
    )


def _dynamics(nodes: list[Node]) -> BodyDynamics:
    """The unit has the strongest damping of its nodes. It has a velocity or no weight if all its bodies agree."""
    if all(node.dynamics is PLAIN_BODY for node in nodes):
        return PLAIN_BODY
    bodies = [node.dynamics for node in nodes if node.rigid_body]
    starts = {body.start for body in bodies}
    # Bodies that each spin about their own centre do not move as one.
    agree = len(bodies) == 1 or (len(starts) == 1 and not any(bodies[0].start.angular))
    return BodyDynamics(
        linear_damping=max(node.dynamics.linear_damping for node in nodes),
        angular_damping=max(node.dynamics.angular_damping for node in nodes),
        weightless=bool(bodies) and all(body.weightless for body in bodies),
        start=starts.pop() if agree else AT_REST,
    )


def _mover(tree: Tree, claims: Claims, component: Component) -> MoverLaw | None:
    movers = [tree.nodes[index] for index in component.nodes if tree.nodes[index].mover]
    if not movers:
        return None
    if len(movers) > 1:
        raise BotrailError(f"{movers[0].path} and {movers[1].path} are one rigid unit; keep BotrailMoverAPI on one")
    for node in (*component.roots, *tree.ancestors(component.roots[0])):
        if node in claims.mounts:
            raise BotrailError(
                f"{movers[0].path}: it is {claims.rules[node]}, so it cannot be a mover too; remove BotrailMoverAPI"
            )
    return movers[0].mover


def _named_after(tree: Tree, component: Component) -> NodeIndex:
    """The folder that holds the whole unit and nothing else, or else the root with the most in it."""
    if len(component.roots) == 1:
        return component.roots[0]
    first = max(component.roots, key=lambda root: len(tree.subtree(root)))
    inside = set(component.nodes)
    folder = tree.nodes[first].parent
    while folder != NO_PARENT and tree.nodes[folder].is_folder and not tree.nodes[folder].is_cell:
        contents = set(tree.contents(folder))
        if contents <= inside and contents.issuperset(component.roots):
            return folder
        folder = tree.nodes[folder].parent
    return first


def _bolted(tree: Tree, component: Component, anchored: set[NodeIndex], declared_dynamic: bool) -> str | None:
    if not anchored.isdisjoint(component.nodes):
        return "fixed joint to the world"
    if declared_dynamic:
        # That outranks being walkable, and whatever is said of its pieces or of the folders above it.
        return "declared fixed" if any(tree.nodes[root].fixed for root in component.roots) else None
    speakers = [tree.nodes[index] for index in component.nodes]
    folder = tree.nodes[component.roots[0]].parent
    while folder != NO_PARENT and tree.nodes[folder].is_folder:
        speakers.append(tree.nodes[folder])
        folder = tree.nodes[folder].parent
    reason = None
    for node in speakers:
        if node.fixed:
            return "declared fixed"
        if node.walkable:
            reason = "walkable"
    return reason
