"""`mailhold import`: mail from files into the archive."""
