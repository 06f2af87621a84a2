from pathlib import Path

import pytest
from kontextual_ical import kontextual_extractors

from kontextual import ExtractionError, Source

SAMPLE = (Path(__file__).parent.parent / "sample.ics").read_bytes()


def extract(data):
    [extractor] = kontextual_extractors()
    return extractor.extract(Source(data, "text/calendar"))


def test_each_entry_is_a_section():
    document = extract(SAMPLE)
    assert document.title == "Harbour Orchard"
    assert [section.heading for section in document.sections] == ["Pressing day", "Order bottles"]
    assert {
        "Starts: 2025-09-20T09:00:00+01:00",
        "Repeats: FREQ=WEEKLY;COUNT=4",
        "Organizer: Press team <press@harbour-orchard.example>",
        "Bring the week's harvest, washed and sorted.",
        "Due: 2025-09-12",
    } <= set(document.lines)
    assert [link.target for link in document.links] == ["https://harbour-orchard.example/pressing"]


def test_a_bad_date_costs_only_itself():
    document = extract(SAMPLE.replace(b"20250920T160000", b"teatime"))
    assert "Location: Press house" in document.lines
    assert [entry.kind for entry in document.unsupported] == ["property"]


@pytest.mark.parametrize("data", [SAMPLE[:300], b"shopping list"])
def test_a_damaged_calendar_fails(data):
    with pytest.raises(ExtractionError) as caught:
        extract(data)
    assert caught.value.diagnostic.code == "extraction.corrupt"
