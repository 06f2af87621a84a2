"""Immutable records. They know nothing of storage, processes or plugins."""
