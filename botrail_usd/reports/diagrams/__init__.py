"""A program drawn as an SVG: its sequential function chart, and its ladder."""
