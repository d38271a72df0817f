# These need Isaac Lab itself; `make test-isaaclab` installs it and names the folder.
collect_ignore = ["real"]
