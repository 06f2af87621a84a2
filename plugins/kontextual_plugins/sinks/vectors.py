"""What the sinks of vector stores share."""

import os
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import msgspec

from kontextual import Embedded, KontextualError

_FIELDS = (
    *("id", "asset_id", "version", "uri", "link", "title", "media_type"),
    *("headings", "context", "text"),
)


def rows_of(embedded: Embedded) -> Iterator[dict[str, Any]]:
    for passage, vector in embedded.passages:
        yield {name: getattr(passage, name) for name in _FIELDS} | {
            "locator": msgspec.to_builtins(passage.locator),
            "readers": passage.permissions.readers,
            "vector": vector,
        }


def label_of(embedded: Embedded) -> str:
    return f"{embedded.model} ({embedded.dimension} dimensions)"


def require_model(label: str | None, embedded: Embedded, setting: str, name: str) -> None:
    """`label` is what the table or collection was given when it was made."""
    if label != label_of(embedded):
        message = (
            f"The {setting} {name} is for vectors of {label or 'an unknown model'}, "
            f"and the flow has those of {label_of(embedded)}."
        )
        hint = (
            f"Give the sink another `{setting}`, and run `kontextual flow migrate NAME --restart`. "
            "To keep the old vectors, name their model as the sink's `model`, and migrate."
        )
        raise KontextualError("sink.model_mismatch", message, hint)


def lacking(module: str, extra: str) -> str | None:
    is_there = all(map(find_spec, (module, "numpy", "usearch")))
    return None if is_there else f"Install kontextual with its `{extra}` extra."


def secret(variable: str | None) -> str | None:
    if variable and variable not in os.environ:
        message = f"The variable {variable} is not set."
        raise KontextualError("sink.failed", message, "Set it to the password or key.")
    return os.environ[variable] if variable else None
