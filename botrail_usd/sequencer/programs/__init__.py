"""Programs as they run, and the checks that they pass first."""
