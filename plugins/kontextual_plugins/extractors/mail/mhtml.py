"""Read a web page that was saved with its resources as one MIME file."""

from kontextual import DocumentBuilder, NormalizedDocument, Source
from kontextual_plugins.extractors.mail.eml import read_eml
from kontextual_plugins.extractors.mail.mime import Decoder, mail_bytes, parse_message
from kontextual_plugins.reading.html.page import parse, write_page
from kontextual_plugins.reading.html.walker import Walker
from kontextual_plugins.reading.writer import write


def read_mhtml(source: Source, document: DocumentBuilder) -> NormalizedDocument:
    archive = parse_message(mail_bytes(source))
    pages = [part for part in archive.walk() if part.get_content_type() == "text/html"]
    if not pages or "to" in archive:
        return read_eml(source, document)
    decoder, walker = Decoder(source, document), Walker()
    if address := decoder.header(pages[0].get("content-location", "")):
        document.fields["url"] = address
    write_page(document, walker, parse(decoder.body(pages[0])))
    for frame in pages[1:]:  # or a sheet, if Excel saved the file
        write(document, walker.read(parse(decoder.body(frame))))
    return document.build()
