"""Read a mailbox: list its messages, and hand each over as a child."""

import re

from kontextual import DocumentBuilder, ExtractionError, NormalizedDocument, Source
from kontextual_plugins.extractors.mail.mime import Decoder, mail_bytes, parse_message

# Not every program escapes a body line that begins with "From", so a header must follow.
_SEPARATOR = re.compile(rb"^From [^\n]*\d[^\n]*\n(?=[\w-]+:)", re.MULTILINE)
_ESCAPED = re.compile(rb"^>(>*From )", re.MULTILINE)


def read_mbox(source: Source, document: DocumentBuilder) -> NormalizedDocument:
    decoder, rows = Decoder(source, document), []
    for data in filter(bytes.strip, _SEPARATOR.split(mail_bytes(source))):
        headers = parse_message(re.split(rb"\n\r?\n", data, maxsplit=1)[0])
        if not headers.keys():
            raise ExtractionError("extraction.corrupt", "It does not begin with a message.")
        fields = decoder.fields(headers)
        rows.append([fields["date"], fields["from"], fields["subject"]])
        message = _ESCAPED.sub(rb"\1", data)
        document.attach(f"{fields['subject'] or 'message'}.eml", message, "message/rfc822")
    if rows:
        document.table(rows, ["Date", "From", "Subject"])
    document.fields["messages"] = len(rows)
    return document.build()
