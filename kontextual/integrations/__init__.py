"""Loaders and retrievers for frameworks. Each module imports its own, and needs its extra."""
