"""The physics interface and the engines behind it."""
