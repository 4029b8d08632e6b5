"""Files as people save them: tables, pictures and JSON, and writing that survives a kill."""
