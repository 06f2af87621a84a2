import pytest

from kontextual_plugins.extractors.data import Json
from kontextual_plugins.extractors.delimited import Delimited
from tests.formats.support import extract


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("extractor", "body"),
    [
        (Delimited(), "tank,litres\nT1,900\nT2,450"),
        (Json(), '[{"tank": "T1", "litres": 900},\n{"tank": "T2", "litres": 450}]'),
    ],
)
def test_a_fence_around_data_is_no_part_of_it(extractor, body, end):
    fenced = extract(extractor, f"```data\n{body}\n```\n".replace("\n", end)).document
    assert (fenced.title, fenced.text) == (None, extract(extractor, body).document.text)


def test_lines_keep_their_numbers():
    [block] = extract(Delimited(), "```\ntank,litres\nT1,900\n```").document.blocks
    assert block.locator.lines == (2, 3)
