"""The programs as sequential function charts in PLCopen XML 2.01."""
