"""The ports of a running cell: reading them, and turning what is written to them into actions."""
