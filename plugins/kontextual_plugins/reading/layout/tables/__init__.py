"""Find tables, and part them into rows, columns and cells."""
