"""What dossiers keep and read. Rules leave nothing here: they are asked of the search index."""
