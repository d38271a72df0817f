"""Edit a running world, take it back to a snapshot, and run copies of it side by side."""

import botrail_usd as bt

scene = bt.Scene()
scene.add_box("crate", size=(0.2, 0.2, 0.2), position=(0.0, 0.0, 0.1))
physics = bt.Physics(world=True)

with scene.open_rollout([], physics=physics) as live:
    live.tick(20)
    at_rest = live.snapshot()
    live.add_box("parcel", size=(0.1, 0.1, 0.1), position=(0.0, 0.0, 1.0), mass=0.5)
    live.tick(100)
    print(dict(zip(live.body_names, live.body_poses()[:, 2].round(3).tolist(), strict=True)))
    live.restore(at_rest)
    print(f"back at t = {live.t:.2f} s with {live.body_names}")

with scene.open_batch(3, physics=physics) as batch:
    for index, speed in enumerate((1.0, 2.0, 3.0)):
        batch[index].set_velocity("crate", (speed, 0.0, 0.0))
    batch.tick(100)
    print("the crates slide", batch.body_poses()[:, 0, 0].round(2), "m")
    batch.reset([2])
    print("after a reset of the last:", batch.body_poses()[:, 0, 0].round(2), "m")
