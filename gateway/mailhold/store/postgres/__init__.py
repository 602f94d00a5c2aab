"""What only PostgreSQL needs: one database, shared by processes on any machines."""
