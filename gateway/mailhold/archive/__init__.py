"""The stored mail as something to look things up in: search, reading and import."""
