"""Open loops, what was read from each mail to find them, and what the owner has muted."""
