"""Cells for the tests of environments and demonstrations."""

from builders import write
from gantries import over_a_blank, ramp

from botrail_usd import seq


def pick_and_place(folder, cup=False):
    """The program `main` takes the blank 0.3 m along X, and drops it 1 cm into the zone `placed`."""
    scene = over_a_blank(folder)
    scene.add_zone_sensor("placed", (0.3, 0, 0.1), (0.1, 0.1, 0.1), watch=["blank"])
    if cup:
        scene.add_suction_gripper("cup")
    take, leave = (seq.start("cup"), seq.stop("cup")) if cup else (seq.attach("blank"), seq.detach("blank"))
    write(
        scene,
        ramp(0.45, z=0.143),
        ramp(0.3, take, z=0.25),
        ramp(0.5, x=0.3),
        ramp(0.3, z=0.153),
        ramp(0.3, leave, z=0.3),
    )
    return scene
