"""Flows: bounded batches from one source to one sink, with receipts."""

from kontextual.flows.facade import Flows

__all__ = ["Flows"]
