"""The daily digest: what changed, what is owed, who owes, and what waits for the owner."""
