"""The USD boundary: reading, authoring, import, and the layers that the toolkit writes."""
