"""What CSV files and spreadsheets share: finding the titles, headers and tables in rows of cells."""
