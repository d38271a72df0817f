"""How a cell is wired to a PLC: every port, its address, and the numbers of each robot's jobs."""
