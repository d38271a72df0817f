"""What the panels of the page show, as plain data. The scripts in `web` draw it."""
