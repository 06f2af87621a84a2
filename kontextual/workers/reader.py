"""Prepare one file: read it, hash it, extract it and judge the result. Runs in a worker."""

import time
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import cache
from typing import Any

import msgspec
import zstandard

from kontextual.extraction import media
from kontextual.extraction.division import Divided
from kontextual.extraction.encoded import Encoded, encode
from kontextual.extraction.media_types import MAIL
from kontextual.extraction.passwords import read_passwords
from kontextual.extraction.source import Attachment, Source
from kontextual.model.diagnostic import Diagnostic, diagnose, printable, valid
from kontextual.model.document import NormalizedDocument, Producer
from kontextual.model.errors import AdapterUnavailableError, ExtractionError, KontextualError
from kontextual.model.extraction import Extraction, Reading, Share, Task, Verdict
from kontextual.model.item import Item
from kontextual.model.options import Options
from kontextual.model.rendition import Rendition
from kontextual.model.uri import extension_of, may_name_a_file
from kontextual.plugin.ports import Connector, Extractor
from kontextual.plugin.registry import Registry
from kontextual.plugin.routing import AGAIN, BLOCKED, FINAL, Route, Router, combine
from kontextual.rules.validation import judge, schema_fault
from kontextual.workers.failures import out_of_memory, trace_of, unexpected, unreadable
from kontextual.workers.tally import Tally

HEAD = 65536  # Enough of an oversized file to tell its type.
Fetched = tuple[bytes, Item] | Extraction


class Reader:
    def __init__(self, registry: Registry, options: Options, tally: Tally | None = None) -> None:
        self.options = options
        self._tally = tally
        self._registry = registry
        self.router = Router(registry, options)
        self._recipe = cache(self.router.recipe)
        self._limits = options.limits
        self.passwords: list[str] = []
        with suppress(KontextualError):  # It has gone since the request, so locks stay shut.
            self.passwords = read_passwords(options.password_file)
        self._validators = registry.all("validator")
        self._connectors: dict[str, Connector] = {}
        self._compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)

    def connector(self, uri: str) -> Connector:
        scheme = uri[: uri.find(":")]
        if scheme not in self._connectors:
            self._connectors[scheme] = self._registry.connector_for(uri)
        return self._connectors[scheme]

    def fetch(self, task: Task) -> Fetched:
        """The file's bytes and its item as read, or why it could not be read."""
        item, most = task.item, self._limits.max_size
        if task.data is not None:
            return task.data, item
        if item.skip:
            return Extraction("skipped", FINAL, diagnostics=(item.skip,))
        try:
            read = self.connector(item.uri).read
            if item.size > most:
                data, item = read(item, HEAD)
                if item.size > most:
                    return data, item
            return read(item, most + 1)
        except Exception as error:
            return unreadable(error)

    def prepare(
        self, task: Task, fetched: Fetched, announce: Callable[[Reading], None], hands: int = 1
    ) -> tuple[Reading, list[Attachment]]:
        """`announce` hears what the file is before the extractor runs, in case it never returns.

        The extractor may divide the file among so many `hands`.
        """
        if isinstance(fetched, Extraction):
            return Reading(task.job, task.item, extraction=fetched), []
        data, item = fetched
        extension, charset = labels(task)
        sniffed = media.sniff(data)
        route = self.router.route(extension, sniffed)
        reading = Reading(task.job, item, sniffed=sniffed)
        if data and (unread := self._decline(route, max(item.size, len(data)))):
            unread.recipe = self._recipe(extension, sniffed, limited=bool(route.extractor))
            reading.extraction = unread
            return reading, []
        source = self.source(data, route, item.uri, charset)
        reading.sha256 = source.sha256
        is_first = self._tally and not task.is_member and self._tally.add(source.sha256)
        if not (task.parse or (task.if_first and is_first)):
            reading.met = task.if_first and bool(self._tally)
            return reading, []
        if (share := task.share) and share.sha256 == source.sha256:
            source._share = share
        elif share and share.number is not None:  # It has changed, so the last task reads it all.
            reading.share = msgspec.structs.replace(share, results=(b"",))
            return reading, []
        elif not share and hands > 1 and not task.is_member:
            source._share = Share(source.sha256, hands)
        announce(reading)
        renditions: list[str] = []
        began = time.perf_counter()
        try:
            result = reading.extraction = self._extract(route, source, renditions)
        except Divided as divided:
            reading.share = divided.share
            return reading, []
        finally:
            if route.extractor:
                reading.seconds = {route.extractor.info.name: time.perf_counter() - began}
        own = self.recipe(extension, sniffed, source, result)
        result.recipe = result.recipe or combine(own, renditions)
        return reading, source._findings.attachments if result.verdict == "succeeded" else []

    def recipe(self, extension: str, sniffed: str, source: Source, result: Extraction) -> str:
        """The line for this file, with the conditions that its result depended on."""
        findings = source._findings
        limited = any(d.code in _LIMIT_CODES for d in result.diagnostics)
        if all(found.code != "extraction.encrypted" for found in result.diagnostics):
            findings.asked_for.discard("passwords")  # What was opened needs no other list.
        aids = tuple(sorted(findings.asked_for))
        return self._recipe(extension, sniffed, aids=aids, limited=limited)

    def routed(self, task: Task, data: bytes) -> tuple[Route, Source]:
        extension, charset = labels(task)
        route = self.router.route(extension, media.sniff(data))
        return route, self.source(data, route, task.item.uri, charset)

    def source(self, data: bytes, route: Route, uri: str, charset: str | None = None) -> Source:
        return Source(
            data,
            route.media_type,
            uri=uri,
            options={"encoding": charset} | route.options if charset else route.options,
            limits=self._limits,
            ocr=self.options.ocr_language if self.options.ocr else None,
            passwords=self.passwords,
            libreoffice=self.options.libreoffice,
        )

    def accept(self, encoded: Encoded, source: Source) -> Extraction:
        """Judge a document's JSON as the reading of `source`. The caller adds the recipe."""
        findings = source._findings
        if self._validators:  # They are promised rows that are lists.
            encoded = encoded.whole()
        document, problems = judge(encoded, source.sha256, source.size, bool(findings.attachments))
        if document and not problems:
            problems = self._validate(document)
        diagnostics = (*problems, *dict.fromkeys(findings.warnings))
        if not document or any(problem.severity == "error" for problem in problems):
            refused = _refusal("quarantined", source, *diagnostics)
            refused.body = encoded.compressed(self._compressor)  # Kept for inspection.
            return refused
        said = {found.code for found in diagnostics}
        return Extraction(
            "succeeded",
            "",
            source.sha256,
            source.size,
            document.media_type,
            (*diagnostics, *(found for found in _unread(document) if found.code not in said)),
            encoded.sha256()[:32],
            encoded.compressed(self._compressor),
            tuple({link.target: 0 for link in document.links if may_name_a_file(link.target)}),
            _storable(findings.provenance) if findings.provenance else None,
            extractor=(document.extractor.name, document.extractor.version),
        )

    def _decline(self, route: Route, size: int) -> Extraction | None:
        if route.extractor is None:
            message = f"No extractor reads its type, {route.media_type}."
            found = diagnose("format.unsupported", message, severity="info")
            return Extraction("skipped", "", diagnostics=(found,))
        if size > self._limits.max_size:
            message = f"It is larger than {self._limits.max_size:,} bytes (--max-size)."
            return Extraction("failed", "", diagnostics=(diagnose("source.too_large", message),))
        return None

    def _extract(self, route: Route, source: Source, renditions: list[str]) -> Extraction:
        if not source.size or not (extractor := route.extractor):
            return _refusal("quarantined", source, diagnose("extraction.empty", "It is empty."))
        return self.attempt(route, source, lambda: self._read(extractor, source, renditions))

    def attempt(self, route: Route, source: Source, extract: Callable[[], object]) -> Extraction:
        """Run the route's extractor through `extract`, and judge what it gives or raises."""
        assert route.extractor
        name = route.extractor.info.name
        try:
            output = extract()
        except MemoryError:
            return _refusal("failed", source, out_of_memory(self._limits.max_memory))
        except KontextualError as error:
            found = error.diagnostic
            found = msgspec.structs.replace(found, message=printable(found.message))
            result = _refusal("failed", source, found)
            if found.retriable or isinstance(error, AdapterUnavailableError):
                result.recipe = AGAIN if found.retriable else BLOCKED
            return result
        except ImportError as error:  # No fault of the file's, so every scan tries it again.
            message = f"The {name} extractor needs a library that does not load: {printable(error)}"
            hint = "Install that library again. Other formats do not depend on it."
            result = _refusal("failed", source, diagnose("adapter.unavailable", message, hint))
            result.recipe = BLOCKED
            return result
        except (ConnectionError, TimeoutError) as error:
            message = f"The {name} extractor met a passing fault: {printable(repr(error))}."
            found = diagnose("extraction.interrupted", message, retriable=True)
            result = _refusal("failed", source, found)
            result.recipe = AGAIN
            return result
        except BaseException as error:  # A Rust library's panic is no Exception.
            if isinstance(error, SystemExit | Divided):
                raise
            is_added = f"extractor {name}" in self._registry.added()
            return _refusal("failed", source, unexpected(name, error, is_added))
        if not isinstance(output, NormalizedDocument):
            cause = f"the {name} extractor returned a {type(output).__name__}, not a document"
            return _refusal("quarantined", source, schema_fault(cause))
        try:
            encoded = encode(output)
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            return _refusal("quarantined", source, schema_fault(printable(error)))
        del output  # A large document should not be in memory twice.
        return self.accept(encoded, source)

    def _read(self, extractor: Extractor, source: Source, renditions: list[str]) -> object:
        """The extractor's answer, or that for its rendition, whose recipe joins `renditions`."""
        output = extractor.extract(source)
        if not isinstance(output, Rendition):
            return output
        sniffed = media.sniff(output.data)
        route = self.router.route("", sniffed)
        renditions.append(self._recipe("", sniffed))
        if not route.extractor or len(renditions) > self._limits.max_depth:
            message = f"It was opened as {route.media_type}, which no extractor could read."
            raise ExtractionError("extraction.corrupt", message)
        inner = copy(source)  # The findings stay shared, and the checksum the file's own.
        inner._data, inner.media_type, inner.options = output.data, route.media_type, route.options
        inner._share = None  # Each share would have to make the rendition again.
        document = self._read(route.extractor, inner, renditions)
        if not isinstance(document, NormalizedDocument):
            return document
        metadata = {"read_by": document.extractor.name} | document.extractor.metadata
        return msgspec.structs.replace(
            document,
            media_type=output.media_type or document.media_type,
            extractor=Producer(
                extractor.info.name, extractor.info.version, metadata | output.metadata
            ),
        )

    def _validate(self, document: NormalizedDocument) -> list[Diagnostic]:
        found: list[Diagnostic] = []
        for validator in self._validators:
            try:
                answer = msgspec.json.encode(list(validator.validate(document) or ()))
                found += msgspec.json.decode(answer, type=list[Diagnostic])
            except Exception as error:
                message = f"The validator {validator.info.name} failed: {printable(repr(error))}."
                hint = "Mend or disable it."
                found.append(Diagnostic("validation.error", message, hint, trace=trace_of(error)))
        return found


_LIMIT_CODES = ("source.too_large", "extraction.out_of_memory", "extraction.timeout")


def _storable(value: Any) -> Any:
    """As JSON can hold it. A name that is not UTF-8 may have found its way in."""
    value = msgspec.to_builtins(value, enc_hook=str)
    if isinstance(value, dict):
        return {valid(str(key)): _storable(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(inner) for inner in value]
    return valid(value) if isinstance(value, str) else value


def labels(task: Task) -> tuple[str, str | None]:
    """A file's extension, or that of the type its container declared; and its declared charset."""
    extension = extension_of(task.item.uri)
    if not (media_type := task.media_type or task.item.media_type):
        return extension, None
    declared, _, parameters = media_type.lower().partition(";")
    # A Maildir names a message after the host that took it in, which may look like an extension.
    if not extension or (declared == MAIL and not task.is_member):
        fitting = (e for e, known in media.BY_EXTENSION.items() if known == declared.strip())
        extension = next(fitting, "")
    return extension, parameters.partition("charset=")[2].partition(";")[0].strip('" ') or None


def _refusal(verdict: Verdict, source: Source, *diagnostics: Diagnostic) -> Extraction:
    return Extraction(verdict, "", source.sha256, source.size, source.media_type, diagnostics)


def _unread(document: NormalizedDocument) -> list[Diagnostic]:
    """A warning for each reason why content is missing, beyond the usual pictures and macros."""
    groups: dict[str, list[str]] = {}
    for entry in document.unsupported:
        if entry.code != "extraction.not_read" or document.depth == "metadata":
            groups.setdefault(entry.code, []).append(entry.message)
    return [
        diagnose(code, first + (f" (and {len(more)} more)" if more else ""), severity="warning")
        for code, (first, *more) in groups.items()
    ]
