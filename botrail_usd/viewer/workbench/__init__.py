"""The studio at work: its state, the commands of its pages, and what it tells them."""
