"""Read JSON: one value, several in a row, or one to a line."""

import json
import re
from typing import Any

from kontextual import (
    DocumentBuilder,
    ExtractionError,
    ExtractorInfo,
    Locator,
    NormalizedDocument,
    Source,
)
from kontextual_plugins.extractors.data.outline import Outline
from kontextual_plugins.reading.fences import unfenced

# Numbers stay as typed. An object is a tuple of pairs, so that a repeated key loses nothing.
_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=tuple, strict=False
)
_CONSTANTS: dict[object, str] = {True: "true", False: "false", None: "", (): ""}
_NEXT_VALUE = re.compile(r"\S")
_STRING_OR_EXTRA = re.compile(
    r'("(?:[^"\\]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*[\]}])', re.S
)
_STRING_OR_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*(?:[\]}]|$))')
_STRING_OR_MARK = re.compile(r'"(?:[^"\\]|\\.)*+"?|[][{},]', re.S)
_LISTED_LINES = 100


def read_json(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    document = DocumentBuilder(source, info)
    # JSON is Unicode by definition.
    text = unfenced(source.text(json.detect_encoding(source.read())))
    outline, confidence = Outline(document), 1.0
    try:
        try:
            values = _values(text)
        except json.JSONDecodeError as error:
            values, confidence = _salvage(document, text, source.media_type, error)
        root = values[0] if len(values) == 1 else values
        if isinstance(root, list):
            document.fields["records"] = len(root)
        elif isinstance(root, tuple) and isinstance(title := dict(root).get("title"), str):
            document.title = outline.readable(title)
        _write(outline, "", root, 1)
    except RecursionError as error:
        message = "Its values are nested hundreds of levels deep."
        raise ExtractionError("source.too_large", message, "Flatten it.") from error
    return outline.build(confidence)


def _values(text: str) -> list[Any]:
    values, position = [], 0
    while found := _NEXT_VALUE.search(text, position):
        value, position = _DECODER.raw_decode(text, found.start())
        values.append(value)
    return values


def _salvage(
    document: DocumentBuilder, text: str, media_type: str, error: json.JSONDecodeError
) -> tuple[list[Any], float]:
    """The values of a file that is not strict JSON, and the share of it that they are."""
    if media_type == "application/jsonl":
        values, share = _sound_lines(document, text)
        if values:
            return values, share
    else:
        try:
            return _values(text := _without_extras(document, text)), 1.0
        except json.JSONDecodeError as remaining:
            error = remaining
    message = f"It is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}."
    if not (values := _sound_start(text[: error.pos])):
        raise ExtractionError("extraction.corrupt", message) from error
    message += " Only what stands before was read."
    document.unsupported("damage", message, code="extraction.corrupt")
    document.warn("extraction.corrupt", message, "Mend the file at that place.")
    return values, min(round(error.pos / len(text), 2), 0.9)


def _sound_start(text: str) -> list[Any]:
    """The values of a text that breaks off, up to its last whole one."""
    closers: list[str] = []
    end, closing = 0, ""
    for found in _STRING_OR_MARK.finditer(text):
        if found[0] in "[{":
            closers.append("]" if found[0] == "[" else "}")
        elif found[0] in "]}," and closers:
            if found[0] != ",":
                closers.pop()
            end, closing = found.start() + (found[0] != ","), "".join(closers)
    try:
        return _values(text[:end] + closing[::-1])
    except json.JSONDecodeError:
        return []


def _without_extras(document: DocumentBuilder, text: str) -> str:
    """Blank out the comments and trailing commas that settings files have."""
    comments = []

    def blank(found: re.Match[str]) -> str:
        if found[0].startswith("/"):
            comments.append(found.start())
        return found[1] or re.sub(".", " ", found[0])

    # Twice, since a comment may stand between a trailing comma and its bracket.
    text = _STRING_OR_EXTRA.sub(blank, _STRING_OR_EXTRA.sub(blank, text))
    if comments:
        document.unsupported("comment", f"Comments were not read ({len(comments):,}).")
    return text


def _sound_lines(document: DocumentBuilder, text: str) -> tuple[list[Any], float]:
    values, bad = [], []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            values += _values(line)
        except json.JSONDecodeError:
            try:
                values += _values(_STRING_OR_COMMA.sub(r"\1", line))
            except json.JSONDecodeError:
                bad.append(number)
    for number in bad[:_LISTED_LINES]:
        message, locator = f"Line {number} is not valid JSON.", Locator(lines=(number, number))
        document.unsupported("record", message, locator, "extraction.corrupt")
    if bad:
        message = f"Lines that are not valid JSON were left out ({len(bad):,}, from line {bad[0]})."
        document.warn("extraction.corrupt", message, "Mend or remove those lines.")
    if len(bad) > _LISTED_LINES:
        message = f"{len(bad) - _LISTED_LINES:,} further lines are not valid JSON."
        document.unsupported("record", message, code="extraction.corrupt")
    return values, round(len(values) / (len(values) + len(bad)), 2)


def _write(outline: Outline, name: str, value: Any, level: int) -> None:
    if (scalar := _scalar(value)) is not None:
        outline.item(name, outline.readable(scalar), level)
        return
    outline.item(name, "", level)
    level += bool(name)
    if isinstance(value, tuple):
        for key, member in value:
            _write(outline, outline.readable(key), member, level)
    elif not outline.table(name, _records(value), None):
        for number, member in enumerate(value, 1):
            _write(outline, "" if _scalar(member) is not None else f"[{number}]", member, level)


def _scalar(value: Any) -> str | None:
    """The text of a single value or a list of short ones; None for anything bigger."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        short = all(isinstance(item, str) and len(item) < 40 and "," not in item for item in value)
        return ", ".join(value) if short else None
    return None if isinstance(value, tuple) and value else _CONSTANTS[value]


def _records(values: list[Any]) -> list[dict[str, str]]:
    """The values as rows, with `a.b` for nested keys; none if any of them does not fit a row."""
    records: list[dict[str, str]] = [{} for _ in values]
    fit = (
        isinstance(v, tuple) and _flatten(v, "", r) for v, r in zip(values, records, strict=True)
    )
    return records if all(fit) else []


def _flatten(pairs: tuple[tuple[str, Any], ...], prefix: str, record: dict[str, str]) -> bool:
    for key, value in pairs:
        name = prefix + key
        if isinstance(value, tuple) and value:
            if len(name) > 100 or not _flatten(value, f"{name}.", record):
                return False
        elif name in record or (text := _scalar(value)) is None:
            return False
        else:
            record[name] = text
    return True
