"""Mail in the Internet and Outlook formats, mailboxes, and web pages saved as MIME."""

from kontextual import DocumentBuilder, ExtractorInfo, NormalizedDocument, Source, hookimpl


def _info(name: str, media_type: str, *extensions: str) -> ExtractorInfo:
    return ExtractorInfo(
        name=name, version="1", media_types=(media_type,), extensions=extensions, depth="structure"
    )


class Eml:
    info = _info("eml", "message/rfc822", ".eml")

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.mail.eml import read_eml

        return read_eml(source, DocumentBuilder(source, self.info))


class Mbox:
    info = _info("mbox", "application/mbox", ".mbox")

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.mail.mbox import read_mbox

        return read_mbox(source, DocumentBuilder(source, self.info))


class Mhtml:
    info = _info("mhtml", "multipart/related", ".mht", ".mhtml")

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.mail.mhtml import read_mhtml

        return read_mhtml(source, DocumentBuilder(source, self.info))


class Msg:
    info = _info("msg", "application/vnd.ms-outlook", ".msg")

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.mail.msg import read_msg

        return read_msg(source, DocumentBuilder(source, self.info))


@hookimpl
def kontextual_extractors() -> list[Eml | Mbox | Mhtml | Msg]:
    return [Eml(), Mbox(), Mhtml(), Msg()]
