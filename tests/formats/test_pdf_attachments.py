"""The files that a PDF holds."""

import zlib

from kontextual.model.limits import Limits
from tests.formats.fixtures.pdf.drawing import edited, pdf, read, stream, text
from tests.formats.fixtures.pdf.reading import PLAIN, SENTENCE, refusal, unread


def test_attachments_are_handed_over_from_the_file_and_from_its_pages():
    pinned = "<</Subtype/FileAttachment/Rect[0 0 9 9]/FS<</F(pinned.txt)/EF<</F 5 0 R>>>>>>"
    data = pdf(text(50, 300, SENTENCE), page="/Annots[4 0 R]", objects=[pinned, stream("pin")])
    result = read(edited(data, lambda writer: writer.add_attachment("yield.csv", b"a,b")))
    assert [(file.name, file.data) for file in result.attachments] == [
        ("yield.csv", b"a,b"),
        ("pinned.txt", b"pin"),
    ]


def test_a_file_that_is_both_listed_and_pinned_is_handed_over_once():
    pinned = "/Annots[<</Subtype/FileAttachment/Rect[0 0 9 9]/FS 4 0 R>>]"
    names = "/Names<</EmbeddedFiles<</Names[(a) 4 0 R]>>>>"
    objects = ["<</F(a.txt)/EF<</F 5 0 R>>>>", stream("pin")]
    result = read(pdf("", "", page=pinned, catalog=names, objects=objects))
    assert [(file.name, file.data) for file in result.attachments] == [("a.txt", b"pin")]


def with_packed_file(data, entries=""):
    names = "/Names<</EmbeddedFiles<</Names[(b)<</F(b.txt)/EF<</F 4 0 R>>>>]>>>>"
    packed = stream(zlib.compress(data, 1).decode("latin-1"), f"/Filter/FlateDecode{entries}")
    return pdf(text(50, 300, SENTENCE), catalog=names, objects=[packed])


def test_an_attachment_is_bounded_by_our_limit_and_not_by_pypdfs():
    data = with_packed_file(bytes(80_000_000))
    assert [len(file.data) for file in read(data).attachments] == [80_000_000]
    assert refusal(data, limits=Limits(max_expanded_size=99)).code == "source.too_large"


def test_an_attachment_may_be_packed_with_a_predictor():
    data = with_packed_file(b"\1a\1\1", "/DecodeParms<</Predictor 11/Columns 3>>")
    assert [file.data for file in read(data).attachments] == [b"abc"]


def test_a_bad_attachment_costs_only_itself():
    names = "/Names<</EmbeddedFiles<</Names[(a)<</F(a.txt)>>(b)<</F(b.txt)/EF<</F 4 0 R>>>>]>>>>"
    result = read(pdf(text(50, 300, SENTENCE), catalog=names, objects=[stream("good")]))
    assert [file.name for file in result.attachments] == ["b.txt"]
    assert unread(result) == [("attachment", "extraction.not_read", None)]


def test_attachments_count_against_the_limits():
    data = edited(PLAIN, lambda writer: writer.add_attachment("big.txt", b"x" * 100))
    assert refusal(data, limits=Limits(max_expanded_size=99)).code == "source.too_large"
