"""The tools, through the SDK's own client, on both transports."""

import json
import signal
import subprocess
import sys

import anyio
import pytest

from tests.server.support import error_of
from tests.support import COMMAND, cli


def calls(server, transport, *asked):
    """The list of tools, and then each answer. Both ways ask as a reader."""
    import httpx2
    from mcp import Client, StdioServerParameters
    from mcp.client.streamable_http import streamable_http_client

    async def talk():
        headers = {"authorization": f"Bearer {server.reader.token}"}
        async with httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http:
            if transport == "stdio":
                words = ["-m", "kontextual", "mcp", "--as", "user:anna"]
                way = StdioServerParameters(command=sys.executable, args=words, cwd=server.home)
            else:
                way = streamable_http_client(server.url + "/mcp", http_client=http)
            async with Client(
                way, mode="legacy" if transport == "older http" else "auto"
            ) as client:
                tools = (await client.list_tools()).tools
                return tools, *[await client.call_tool(*call) for call in asked]

    return anyio.run(talk)


@pytest.mark.parametrize("transport", ["stdio", "http", "older http"])
def test_an_agent_finds_and_reads_only_what_its_caller_may(orchard, transport):
    secret = str(orchard.share / "finance/salaries.txt")
    tools, passages, hits, salary, listed, refused = calls(
        orchard,
        transport,
        ("retrieve", {"question": "how was the harvest?", "budget": 900, "type": "pdf"}),
        ("search", {"query": "harvest", "limit": 2}),
        ("retrieve", {"question": "salary zlotys"}),
        ("list_documents", {"limit": 100}),
        ("read", {"document": secret}),
    )
    assert {tool.name for tool in tools} == {"retrieve", "search", "list_documents", "read"}
    assert all(tool.annotations.read_only_hint for tool in tools)
    found = passages.structured_content["items"]
    assert ".pdf#page=" in found[0]["link"] and sum(len(p["text"]) for p in found) <= 900
    assert len(hits.structured_content["items"]) == 2
    assert "zloty" not in salary.content[0].text
    uris = [item["uri"] for item in listed.structured_content["items"]]
    assert uris == [asset["uri"] for asset in orchard.reader.get("/v1/assets").json()["items"]]
    assert refused.is_error and "No asset has the path or id" in refused.content[0].text


def test_a_document_is_read_by_page_section_or_range(orchard):
    pdf = orchard.get(
        f"/v1/assets/{orchard.id_of(orchard.share / 'reports/harvest-report-2024.pdf')}"
    )
    text, blocks = pdf["document"]["text"], pdf["document"]["blocks"]
    heading = [text[b["start"] : b["end"]] for b in blocks if b["kind"] == "heading"][-1]
    asked = [
        *({"page": 2}, {"section": heading.upper()}, {"start": 5, "end": 60, "max_chars": 40}),
        *({"page": 99}, {"section": "Plums"}, {"start": 10**6}, {"max_chars": 50_001}),
    ]
    _, *answers = calls(orchard, "http", *(("read", {"document": pdf["uri"]} | a) for a in asked))
    page, section, cut = (answer.structured_content for answer in answers[:3])
    second = [b for b in blocks if b["locator"]["page"] == 2]
    assert page["text"] == text[second[0]["start"] : second[-1]["end"]]
    assert (page["link"], page["locator"]["page"]) == (pdf["uri"] + "#page=2", 2)
    assert section["text"].startswith(heading) and section["headings"][-1] == heading
    assert (cut["text"], cut["next"], cut["length"]) == (text[5:45], 45, len(text))
    causes = "last page with text is 2", heading, f"to {len(text)}", "50000"
    for answer, cause in zip(answers[3:], causes, strict=True):
        assert answer.is_error and cause in answer.content[0].text


def test_a_web_page_cannot_call_the_tools(orchard):
    refused = orchard.reader.post("/mcp", json={}, headers={"origin": "http://a.test"})
    assert error_of(refused) == (403, "request.cross_site")
    assert orchard.reader.post("/mcp", json={"padding": "a" * 2**20}).status_code == 413


def test_the_space_between_two_blocks_of_a_page_can_be_read(orchard):
    path = orchard.share / "reports/harvest-report-2024.pdf"
    gap = orchard.get(f"/v1/assets/{orchard.id_of(path)}")["document"]["blocks"][0]["end"]
    asked = {"document": str(path), "page": 1, "start": gap, "max_chars": 1}
    _, answer = calls(orchard, "http", ("read", asked))
    assert not answer.is_error and answer.structured_content["next"] == gap + 1
    assert answer.structured_content["link"].endswith(".pdf#page=1")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_while_its_input_is_open(share, number):
    cli("ingest", share)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "mcp"], text=True, **pipes) as process:
        print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["id"] == 1
        process.send_signal(number)
        assert (process.wait(60), process.stderr.read()) == (130, "")
