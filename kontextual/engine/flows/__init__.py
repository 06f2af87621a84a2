"""Flows: bounded batches from one source to one sink."""
