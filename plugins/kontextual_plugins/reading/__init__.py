"""What the extractors share. Import these modules only when extracting: some are slow to load."""
