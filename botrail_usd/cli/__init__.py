"""The botrail-usd command."""
