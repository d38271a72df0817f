"""The fixed parts of the generated code. They run in Isaac Lab, and are copied, never imported, by the toolkit."""
