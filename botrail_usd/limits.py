"""Sizes well above real use, past which the toolkit refuses at once instead of running out of time or memory."""

MAX_PRIMS = 2_000_000
# In one PointInstancer; the prims that they stand for count towards MAX_PRIMS too.
MAX_INSTANCES = 1_000_000
# In one mesh.
MAX_TRIANGLES = 20_000_000
# Of one mesh file. A binary STL of more triangles than allowed is larger, so it is refused unread.
MAX_MESH_BYTES = 1_000_000_000
# Of one URDF or xacro file.
MAX_URDF_BYTES = 10_000_000
# In one URDF.
MAX_LINKS = 2_000
# Of conditions in conditions, and of loops and selections in each other.
MAX_NESTING = 50
# Of one expression: its characters, and its operations in each other.
MAX_EXPRESSION_LENGTH = 1_000
MAX_EXPRESSION_DEPTH = 100
# In one pattern.
MAX_PLACES = 100_000
# In one bake: eleven days at the default scan period.
MAX_TICKS = 100_000_000
# Of an exported animation, in frames a second. A video has narrower limits, by its format.
MIN_FPS = 0.001
MAX_FPS = 10_000
# Of one trace or table of tags.
MAX_TABLE_BYTES = 200_000_000
# In one placement study.
MAX_CANDIDATES = 10_000
# In one sweep.
MAX_POINTS = 1_000_000
