import pytest

from kontextual import ExtractionError
from kontextual.extraction.media_types import BY_EXTENSION, ENCRYPTED_OFFICE
from kontextual_plugins.extractors.placeholder import Placeholder
from tests.formats.support import extract


@pytest.mark.parametrize("extension", [".pages", ".wpd", ".7z", ".pdf", ".docm"])
def test_a_document_is_kept_with_the_reason(extension):
    assert BY_EXTENSION[extension] in Placeholder.info.media_types
    document = extract(Placeholder(), b"\1\2", BY_EXTENSION[extension]).document
    assert (document.depth, document.text, document.confidence) == ("metadata", "", 0.1)
    assert [entry.code for entry in document.unsupported] == ["extraction.depth_unsupported"]


def test_an_encrypted_office_file_without_extension_says_so():
    with pytest.raises(ExtractionError, match="password"):
        extract(Placeholder(), b"\1\2", ENCRYPTED_OFFICE)
