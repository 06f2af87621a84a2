"""What CSV files and spreadsheets share: finding titles, headers and tables in rows of cells."""
