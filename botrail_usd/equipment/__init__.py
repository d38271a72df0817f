"""What a cell is made of and what it asks of it: the bill of materials, the requirements and the I/O list."""
