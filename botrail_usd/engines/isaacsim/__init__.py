"""The PhysX engine on the runtime of the Isaac Sim process that it runs in."""
