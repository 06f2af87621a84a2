"""The command line, as real processes."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import COMMAND, SAMPLES, SCRIPTED, cli, lines


def test_every_command_works_in_every_durable_workspace(durable, share):
    share.write("guide.md", "# Harvest\n\nPick the [apples](apples.csv).")
    share.write("apples.csv", "Name,Trees\nCox,12\n")
    share.write("broken.docx", b"PK\x03\x04 cut short")
    assert "3 files to read" in cli("ingest", share, "--dry-run").stdout
    [job] = lines("ingest", share, "--json", "--correlation-id", "night-1", status=3)
    assert (job["state"], job["correlation_id"]) == ("partially_completed", "night-1")
    short = job["job_id"][:8]
    [shown] = lines("jobs", "show", short, "--items", "--json")
    assert sorted(item["outcome"] for item in shown["items"]) == ["failed", *["succeeded"] * 2]
    [asset, _] = lines("export")
    for command, words in {
        ("status",): "2 succeeded, 1 failed",
        ("list",): "share/apples.csv",
        ("show", asset["asset_id"][:8]): "Linked from:  share/guide.md",
        ("show", "share/apples.csv", "--format", "markdown"): "| Cox | 12 |",
        ("explain", "share/broken.docx"): "extraction.corrupt",
        ("search", "cox"): "share/apples.csv",
        ("changes", "--since", "1", "--documents"): '"cursor":2',
        ("export", "--format", "chunks"): '"headings":["Harvest"]',
        ("jobs", "list", "--state", "failed"): "share/broken.docx",
        ("jobs", "show", short): f"kontextual jobs retry {short}",
        ("flow", "status"): "cursor 2",
        ("verify",): "whole",
    }.items():
        assert words in cli(*command).stdout, command
    assert "1 failed" in cli("jobs", "retry", "--state", "failed", status=3).stdout
    cli("export", "--format", "markdown", "--output", "pages")
    assert len(list(Path("pages").rglob("*.md"))) == 2
    assert "jobs" in cli("prune", "--older-than", "0").stdout


def test_the_summary_names_each_problem_file_its_cause_and_the_remedy(share):
    share.write("empty.txt", "")
    share.write("big.txt", "x" * 2000)
    output = cli("ingest", share, "--max-size", "1KB", status=3).stdout
    for words in ("share/empty.txt", "It is empty.", "share/big.txt", "raise the limit"):
        assert words in output


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["ingest", "nowhere"], 1, "does not exist"),
        (["ingest", ".", "--max-size", "lots"], 2, "is not a size"),
        (["ingest", ".", "--workers", "0"], 2, "--workers"),
        (["ingest", ".", "--config", "absent.toml"], 1, "absent.toml cannot be read"),
        (["extract", "."], 1, "is a folder"),
        (["status"], 1, "kontextual ingest FOLDER"),
        (["flow", "run", "absent"], 1, "No flow absent"),
        (["export", "--format", "markdown"], 2, "--output"),
        (["ingest", ".", "--plugin", "absent.py"], 1, "no plugin absent.py"),
        (["ingest", ".", "--encoding", "klingon"], 1, "klingon"),
        (["ingest", ".", "--executor", "dask://head:abc"], 1, "no executor dask://head:abc"),
        (["flow", "status", "\udcff"], 1, "is not text"),
    ],
)
def test_a_mistake_is_explained(arguments, status, words):
    assert words in cli(*arguments, status=status).stderr


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("[ingest", "kontextual.toml cannot be read"),
        ("exclude = ['*.log']", "under [ingest]"),
        ("[ingest]\nexlude = []", "exlude"),
        ("[ingest]\ntimeout = 'long'", "timeout"),
    ],
)
def test_a_wrong_config_is_explained_in_json_too(config, words):
    Path("kontextual.toml").write_text(config)
    done = cli("ingest", ".", "--json", status=1)
    assert words in done.stderr
    assert json.loads(done.stdout)["error"]["code"] == "config.invalid"


def test_the_config_gives_the_options_and_a_flag_overrides_it(share):
    share.fill(1)
    share.write("a.log", "Logged")
    config = "workspace = 'ledger'\n[ingest]\nexclude = ['*.log']\nactor = 'nightly'"
    Path("etc").mkdir()
    Path("etc/own.toml").write_text(config, encoding="utf-8-sig")
    [job] = lines("ingest", share, "--config", "etc/own.toml", "--actor", "me", "--json")
    assert (job["actor"], job["counts"]["succeeded"]) == ("me", 1)
    assert Path("etc/ledger/ledger.db").exists()


def test_a_closed_pipe_is_no_error():
    cli("ingest", SAMPLES)
    for command in ("export", "list", "status"):
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run([*COMMAND, command], stdout=writer, stderr=subprocess.PIPE)
        os.close(writer)
        assert (done.returncode, done.stderr) == (0, b"")


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        output = b""
        try:
            while data := os.read(ours, 1 << 16):
                output += data
        except OSError:  # That is how a terminal ends.
            os.close(ours)
    return output.decode()


@pytest.mark.parametrize("keys", [b"n\n", b"\x04"], ids=["no", "Ctrl-D"])
def test_a_question_that_gets_no_yes_is_declined_in_json_too(share, keys):
    cli("ingest", share.write("a.txt", "Apples"))
    ours, theirs = pty.openpty()
    os.write(ours, keys)
    [answer] = lines("erase", "share/a.txt", "--json", stdin=theirs, status=1)
    os.close(ours), os.close(theirs)
    assert answer["error"]["code"] == "command.declined" and lines("list", "--json")


def test_a_terminal_gets_a_progress_bar_and_no_codes_from_users_text(share):
    share.write("[bold]\x1b[2J.act", "Pears \x1b]0;title\x07 ripen")
    share.write("\x1b[2J.txt", "")
    assert "Reading" in on_a_terminal("ingest", "share", "--plugin", SCRIPTED)
    for command in (["list"], ["status"], ["search", "pears"], ["show", "share/[bold]\x1b[2J.act"]):
        output = on_a_terminal(*command)
        assert "\\x1b[2J" in output and "\x1b" not in output


def test_json_on_a_terminal_has_no_codes_and_means_the_same(share):
    share.write("a\x9b2J\u202e.txt", "Pears \u202e ripen")
    cli("ingest", "share")
    for command in (["export"], ["export", "--format", "chunks"], ["search", "pears", "--json"]):
        shown = on_a_terminal(*command)
        assert "\\u202e" in shown and not {"\x9b", "\u202e"} & set(shown)
        assert json.loads(shown) == json.loads(cli(*command).stdout)


def test_an_export_for_an_unknown_user_leaves_the_file_as_it_was(share):
    share.write("a.txt", "Pears ripen")
    cli("ingest", "share")
    Path("out.jsonl").write_text("kept")
    cli("export", "--output", "out.jsonl", "--as", "no-such-user", status=1)
    assert Path("out.jsonl").read_text() == "kept"


def test_extract_prints_a_document_and_leaves_no_workspace(share):
    path = share.write("a.csv", "Name;Price\nCox;3,75\n")
    assert "| Cox | 3,75 |" in cli("extract", path).stdout
    assert lines("extract", path, "--json")[0]["tables"][0]["rows"] == [["Cox", "3,75"]]
    assert "extraction.empty" in cli("extract", share.write("b.txt", ""), status=3).stderr
    assert not Path(".kontextual").exists()


def test_submit_takes_a_result_from_standard_input(share):
    path = share.write("a.txt", "Apples")
    document = lines("extract", path, "--json")[0] | {"extractor": {"name": "ocr", "version": "9"}}
    cli("submit", "-", "--source", path, "--actor", "service", input=json.dumps(document))
    made = lines("export")[0]["provenance"]
    assert (made["extractor"], made["actor"]) == ("ocr", "service")
    assert "validation.schema" in cli("submit", "-", "--source", path, input="[", status=3).stdout


def test_the_default_imports_no_engine_that_it_does_not_use(share):
    share.fill(1)
    for arguments, unwanted in (
        (["--help"], {"kontextual.workspace", "pluggy", "sqlite3"}),
        (["ingest", share], {"sqlalchemy", "psycopg", "distributed", "fsspec", "watchdog", "lxml"}),
    ):
        command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
        assert "click" in imported and not imported & unwanted
