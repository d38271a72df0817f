"""The studio in the browser, and the offline page."""
