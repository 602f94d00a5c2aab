"""How the processes on one PostgreSQL store share the work. On SQLite one process has it all."""
