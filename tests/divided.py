"""An extractor for `.parts` files. It divides their lines, each of which is a `scripted` file."""

from kontextual import DocumentBuilder, ExtractorInfo, Source, hookimpl
from tests.scripted import Scripted


class Parts:
    info = ExtractorInfo(
        name="parts", version="1", media_types=("text/x-parts",), extensions=(".parts",)
    )

    def extract(self, source):
        lines = source.text().splitlines()

        def work(numbers):
            sources = [Source(lines[number].encode(), "text/x-act") for number in numbers]
            return [Scripted().extract(each).text for each in sources]

        shares = source.divide(len(lines), work)
        document = DocumentBuilder(source, self.info)
        for text in (text for texts in shares for text in texts):
            document.paragraph(text)
        if lines[-1].startswith("finally "):
            Scripted().extract(Source(lines[-1].removeprefix("finally ").encode(), "text/x-act"))
        return document.build()


@hookimpl
def kontextual_extractors():
    return [Parts()]
