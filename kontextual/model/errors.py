"""Exceptions. Each carries a diagnostic, so callers never have to parse a message."""

from typing import Any

from kontextual.model.diagnostic import diagnose


class KontextualError(Exception):
    """Something could not be done; `diagnostic` says why and what to do next."""

    def __init__(
        self, code: str, message: str, hint: str | None = None, retriable: bool = False
    ) -> None:
        self.diagnostic = diagnose(code, message, hint, retriable=retriable)
        super().__init__(self.diagnostic.message)

    def __reduce__(self) -> tuple[Any, ...]:
        found = self.diagnostic
        return type(self), (found.code, found.message, found.hint, found.retriable)


class ExtractionError(KontextualError):
    """One file could not be read. Raised by extractors and connectors; costs only that file."""


class AdapterUnavailableError(KontextualError):
    """A plugin or an optional engine was asked for and cannot run here."""
