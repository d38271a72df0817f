"""The simulation stage: a `World` as plain UsdPhysics, for PhysX and Isaac Lab to own."""
