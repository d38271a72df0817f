"""The plan view, and the page that is sent to a customer."""
