import pytest

from kontextual_plugins.extractors.text import Text
from tests.formats.support import extract


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_paragraphs_know_their_lines(end):
    result = extract(Text(), "\nOne\ntwo\n \n\nThree".replace("\n", end))
    assert result.texts("paragraph") == ["One\ntwo", "Three"]
    assert [block.locator.lines for block in result.document.blocks] == [(2, 3), (6, 6)]


def test_urls_come_without_the_sentence_around_them():
    [link] = extract(Text(), "Rota\n\nSee (https://example.org/a?b=1).").document.links
    assert (link.target, link.block) == ("https://example.org/a?b=1", 1)


def test_colour_codes_and_padding_are_not_text():
    log = "The press \x1b[31mstopped\x1b[0m at noon, and was started again after lunch.\n\0"
    expected = "The press stopped at noon, and was started again after lunch."
    assert extract(Text(), log, "text/x-log").document.text == expected


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_every_kind_of_line_end_gives_the_same_paragraphs(end):
    blocks = extract(Text(), "Wash\nCrush\n\nBottle\n".replace("\n", end)).document.blocks
    assert [block.locator.lines for block in blocks] == [(1, 2), (4, 4)]


def test_source_code_keeps_its_indentation():
    code = "def press():\n    wash()\n\n    crush()"
    document = extract(Text(), code, "text/x-python").document
    assert document.text == code
    assert {block.language for block in document.blocks} == {"python"}


@pytest.mark.parametrize(
    "saved",
    [
        "N\bNA\bAM\bME\bE _\bp_\br_\be_\bs_\bs",
        "\x1b]0;a title\x07NAME \x1b[1mpress\x1b(B\x1b[m",
        "NAME \x1b]8;;file:///press\x1b\\press\x1b]8;;\x1b\\",
    ],
    ids=["manual page", "prompt", "link"],
)
def test_saved_terminal_output_reads_as_it_was_shown(saved):
    assert extract(Text(), saved, options={"encoding": "utf-8"}).document.text == "NAME press"
