"""PyBullet behind the physics interface."""
