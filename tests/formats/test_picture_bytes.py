import pytest

from kontextual_plugins.reading.picture_bytes import from_base64


@pytest.mark.parametrize("text", ["Q294Pg==", "Q294Pg", "Q294Pg=", "Q294\nPg%3D%3D", "Q294%0APg"])
def test_base64_is_read_as_a_browser_reads_it(text):
    assert from_base64(text) == b"Cox>"
