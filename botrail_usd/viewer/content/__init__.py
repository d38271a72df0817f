"""The cell that the studio works on: its things, their meshes, and the edits to it."""
