"""Robot work cells as OpenUSD stages."""
