"""Small URDF robots, put together from text."""

import botrail_usd as bt

LIMITS = 'lower="-3" upper="3" effort="1000" velocity="2"'


def link(name, size=None, at="0 0 0", mass=None, more=""):
    """A box of `size` and a mass, both centred on `at`."""
    if size:
        more += f'<collision><origin xyz="{at}"/><geometry><box size="{size}"/></geometry></collision>'
    if mass:
        inertia = '<inertia ixx=".02" iyy=".02" izz=".02"/>'
        more += f'<inertial><origin xyz="{at}"/><mass value="{mass}"/>{inertia}</inertial>'
    return f'<link name="{name}">{more}</link>'


def joint(name, parent, child, xyz="0 0 0", axis="0 1 0", kind="revolute", limits=LIMITS, more=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    placing = f'<origin xyz="{xyz}"/><axis xyz="{axis}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{placing}<limit {limits}/>{more}</joint>'


def mimic(leader, multiplier=1):
    return f'<mimic joint="{leader}" multiplier="{multiplier}"/>'


def urdf(*parts, version=None, name="bot"):
    stated = "" if version is None else f' version="{version}"'
    return f'<robot name="{name}"{stated}>{"".join(parts)}</robot>'


def load(folder, text, **options):
    (folder / "bot.urdf").write_text(text)
    return bt.Robot.from_urdf(folder / "bot.urdf", **options)


def move(scene, *goals):
    """Bakes one motion for each goal, in order."""
    program = scene.sequence("main")
    for index, goal in enumerate(goals):
        scene.add_segment(f"m{index}", goal)
        program.step(f"s{index}", [bt.seq.motion(f"m{index}")])
    return scene.simulate_sequence("main")


def model_findings(scene):
    return [finding.message for finding in scene.check().findings if finding.code == "robot-model"]
