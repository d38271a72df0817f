"""The frozen model of a cell, and the vocabulary of its programs."""
