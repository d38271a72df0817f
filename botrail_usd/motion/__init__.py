"""Kinematics, planning and timing."""
