from kontextual_plugins.reading.passages import Grid, Link, Passage, add

__all__ = ["Grid", "Link", "Passage", "add"]
