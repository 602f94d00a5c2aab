"""What only SQLite needs: one file, used by processes on one machine."""
