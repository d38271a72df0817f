"""The studio's server, and what passes between it and its pages."""
