"""Views of documents for consumers: Markdown, chunks and search."""
