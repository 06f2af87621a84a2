"""What an extractor works with: the source, its media type and the document builder."""
