"""What the extractors share."""
