"""Our schemas, names and units, which every other part of the USD boundary uses."""
