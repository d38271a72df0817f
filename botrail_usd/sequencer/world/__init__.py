"""Where everything is in a run, and what senses, steers and edits it."""
