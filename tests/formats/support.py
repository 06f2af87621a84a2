"""Run one extractor in this process, and hold its output to the engine's validation."""

import io
import zipfile
from dataclasses import dataclass

import pytest

from kontextual import NormalizedDocument, Source
from kontextual.extraction.encoded import encode
from kontextual.rules.validation import judge

needs_tesseract = pytest.mark.usefixtures("tesseract")


@dataclass
class Extracted:
    document: NormalizedDocument
    warnings: list[str]
    attachments: list

    def texts(self, kind):
        return [self.document.text_of(b) for b in self.document.blocks if b.kind == kind]


def extract(extractor, data, media_type=None, **settings):
    """`settings` are those of `Source`: options, limits and ocr."""
    data = data.encode() if isinstance(data, str) else data
    source = Source(data, media_type or extractor.info.media_types[0], **settings)
    encoded = encode(extractor.extract(source)).whole()
    findings = source._findings
    document, problems = judge(encoded, source.sha256, source.size, bool(findings.attachments))
    assert [problem for problem in problems if problem.code != "extraction.empty"] == []
    return Extracted(document, [w.code for w in findings.warnings], findings.attachments)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()
