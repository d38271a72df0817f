"""Forces and loads, measured over a tick."""
