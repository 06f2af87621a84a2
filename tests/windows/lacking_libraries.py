"""`.ci/windows` runs this alone, without a DLL that pyromark, cryptography and tantivy need."""

import pytest

from kontextual import AdapterUnavailableError
from tests.support import ROOT, SAMPLES

LOCKED = ROOT / "tests/formats/locked"


def test_a_library_that_does_not_load_costs_only_what_needs_it(workspace):
    job = workspace.ingest(SAMPLES)
    assert job.failures and all(failure.uri.endswith(".md") for failure in job.failures)
    for failure in job.failures:
        assert "library that does not load" in failure.diagnostics[0].message
    locked = workspace.ingest(LOCKED, include=["cellar.*"])
    assert {failure.diagnostics[0].code for failure in locked.failures} == {"adapter.unavailable"}
    assert workspace.search("bearing")
    with pytest.raises(AdapterUnavailableError, match="tantivy"):
        workspace.retrieve("Why did the press stand still?")
