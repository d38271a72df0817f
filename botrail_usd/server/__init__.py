"""A running cell behind a socket, and the plugins that let an outside controller drive it."""
