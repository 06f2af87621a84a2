"""Read iCalendar files: one section for each event, task and journal entry."""

from typing import Any

from kontextual import (
    DocumentBuilder,
    ExtractionError,
    ExtractorInfo,
    NormalizedDocument,
    Source,
    hookimpl,
)

ENTRIES = ("VEVENT", "VTODO", "VJOURNAL")
LABELS = {
    "DTSTART": "Starts",
    "DTEND": "Ends",
    "DURATION": "Lasts",
    "DUE": "Due",
    "RRULE": "Repeats",
    "RDATE": "Also on",
    "EXDATE": "Except on",
    "RECURRENCE-ID": "Replaces",
    "STATUS": "Status",
    "LOCATION": "Location",
    "ORGANIZER": "Organizer",
    "ATTENDEE": "Attendee",
    "CATEGORIES": "Categories",
    "COMMENT": "Comment",
}


class ICal:
    info = ExtractorInfo(
        name="ical",
        version="1",
        media_types=("text/calendar",),
        extensions=(".ics",),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from icalendar import Calendar  # here, so that listing plugins stays quick

        try:
            # As bytes: the library takes a string of one line for a path.
            calendars = Calendar.from_ical(source.text().encode(), multiple=True)
        except ValueError as error:
            raise ExtractionError("extraction.corrupt", f"It is no calendar: {error}.") from error
        if not calendars and source.read().strip():
            raise ExtractionError("extraction.corrupt", "The calendar is cut short.")
        document = DocumentBuilder(source, self.info)
        entries = [part for calendar in calendars for part in calendar.walk()]
        names = (str(calendar.get("X-WR-CALNAME", "")) for calendar in calendars)
        document.title = next(names, None)
        for entry in entries:
            if entry.name in ENTRIES:
                _write(document, entry)
        return document.build()


def _write(document: DocumentBuilder, entry: Any) -> None:
    heading = document.heading(str(entry.get("SUMMARY") or "Untitled"))
    faults = dict(entry.errors)
    for name, label in LABELS.items():
        for value in () if name in faults else _values(entry, name):
            document.list_item(f"{label}: {_text(value)}")
    for description in _values(entry, "DESCRIPTION"):
        document.paragraph(str(description))
    for url in _values(entry, "URL"):
        document.link(str(url), block=heading)
    for _ in _values(entry, "ATTACH"):
        document.unsupported("attachment", "An entry's attachment was not read.")
    for name, fault in faults.items():
        document.unsupported("property", f"{name or 'A line'} was not read: {fault}.")


def _values(entry: Any, name: str) -> list[Any]:
    values = entry.get(name, [])
    return values if isinstance(values, list) else [values]


def _text(value: Any) -> str:
    if hasattr(value, "dt"):
        return str(value.dt.isoformat() if hasattr(value.dt, "isoformat") else value.dt)
    if hasattr(value, "dts"):
        return ", ".join(map(_text, value.dts))
    if not isinstance(value, str):
        return str(value.to_ical().decode())
    text, name = value.removeprefix("mailto:"), getattr(value, "params", {}).get("CN")
    return f"{name} <{text}>" if name else text


@hookimpl
def kontextual_extractors() -> list[ICal]:
    return [ICal()]
