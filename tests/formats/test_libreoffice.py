"""The real LibreOffice: what it is let do, and what it leaves behind."""

import io
import shutil
import tempfile
import zipfile
from contextlib import suppress
from glob import glob
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from kontextual import AdapterUnavailableError, ExtractionError, Limits, Source
from kontextual_plugins.extractors.libreoffice import LibreOffice, conversion
from tests.formats.support import zipped
from tests.servers import HOST, answering
from tests.support import background, codes, counts, is_running, require, until

WRITER, CALC = "application/vnd.sun.xml.writer", "application/vnd.sun.xml.calc"
# The header of WordPerfect 5, and text right after it.
LETTER = b"\xffWPC\x10\0\0\0\x01\x0a\0\x01\0\0\0\0Dear growers, the press opens on Monday."
NAMES = 'xmlns:xlink="http://www.w3.org/1999/xlink" ' + " ".join(
    f'xmlns:{name}="http://openoffice.org/2000/{path}"'
    for name, path in [
        *((name, name) for name in ("office", "text", "table", "script")),
        *(("draw", "drawing"), ("library", "library")),
    ]
)

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """The folder for temporary files, here and in workers."""
    require(shutil.which("soffice"), "LibreOffice is not installed.")
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


@pytest.fixture
def server():
    """Notes in `asked` what is asked of it."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            listener.asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_OPTIONS = do_PROPFIND = do_GET

        def log_message(self, *_):
            pass

    with answering(HTTPServer((HOST, 0), Handler)) as listener:
        listener.asked, listener.url = [], f"http://{HOST}:{listener.server_port}"
        yield listener


def star_office(media_type, body, macro=""):
    """A file of OpenOffice.org 1, which can hold links, and a macro that runs when it is opened."""
    event = """<office:script><office:events><script:event script:language="StarBasic"
        script:event-name="on-load" script:macro-name="Standard.Module1.Main"
        script:location="document"/></office:events></office:script>"""
    kind = "text" if media_type == WRITER else "spreadsheet"
    parts = {
        "content.xml": f"""<office:document-content {NAMES} office:class="{kind}"
            office:version="1.0">{event * bool(macro)}<office:body>{body}</office:body>
            </office:document-content>""",
        "Basic/script-lc.xml": f"""<library:libraries {NAMES}><library:library
            library:name="Standard" library:link="false"/></library:libraries>""",
        "Basic/Standard/script-lb.xml": f"""<library:library {NAMES} library:name="Standard">
            <library:element library:name="Module1"/></library:library>""",
        "Basic/Standard/Module1.xml": f"""<script:module {NAMES} script:name="Module1"
            script:language="StarBasic">Sub Main\n{macro}\nEnd Sub</script:module>""",
    }
    entries = "".join(
        f'<manifest:file-entry manifest:media-type="{kind}" manifest:full-path="{name}"/>'
        for name, kind in ({"/": media_type} | dict.fromkeys(parts, "text/xml")).items()
    )
    manifest = f"""<manifest:manifest xmlns:manifest="http://openoffice.org/2001/manifest">
        {entries}</manifest:manifest>"""
    return zipped({"mimetype": media_type, **parts, "META-INF/manifest.xml": manifest})


def convert(data, media_type, **settings):
    return LibreOffice().extract(Source(data, media_type, libreoffice=True, **settings))


def test_the_flag_is_named_and_then_reads_the_files_that_waited(share, workspace, temporary):
    share.write("letter.wpd", LETTER)
    share.write("noise.pages", bytes(range(256)) * 9)
    share.write("note.txt", "Apples")
    workspace.ingest(share)
    assert "--libreoffice" in workspace.asset(share / "letter.wpd").document.unsupported[0].message

    job = workspace.ingest(share, libreoffice=True)
    assert counts(job) == {"succeeded": 1, "failed": 1, "skipped": 1, "new_problems": 1}
    assert codes(workspace, job)["noise.pages"] == ("failed", "extraction.corrupt")
    letter = workspace.asset(share / "letter.wpd")
    assert letter.document.text == "Dear growers, the press opens on Monday."
    assert letter.document.media_type == "application/vnd.wordperfect"
    assert letter.provenance.extractor == "libreoffice"
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize("guarded", [True, False], ids=["as shipped", "control"])
def test_no_link_is_followed_and_no_macro_runs(server, tmp_path, monkeypatch, guarded):
    """Under settings that allow it all, LibreOffice fetches the picture.

    When it only converts, it leaves the macro and the other links alone under any settings.
    """
    if not guarded:
        scripting = "Common/Security/Scripting/MacroSecurityLevel"
        allowing = {scripting: 0, "Writer/Content/Update/Link": 2, "Calc/Content/Update/Link": 0}
        monkeypatch.setattr(conversion, "SETTINGS", allowing)
    mark, private = tmp_path / "macro ran", tmp_path / "private.txt"
    private.write_text("Not for the index")
    sections = "".join(
        f"""<text:section text:name="{url}"><text:section-source xlink:href="{url}"/>
            <text:p>Stored</text:p></text:section>"""
        for url in (f"{server.url}/section.txt", private.as_uri())
    )
    picture = f'<text:p><draw:image xlink:href="{server.url}/picture.png"/></text:p>'
    macro = f'Open "{mark}" For Output As #1\nClose #1'
    text = convert(star_office(WRITER, sections + picture, macro), WRITER).data
    sheet = f"""<table:table table:name="A"><table:table-source xlink:href="{server.url}/a.csv"/>
        <table:table-row><table:table-cell table:formula='=WEBSERVICE("{server.url}/call")'/>
        </table:table-row></table:table>"""
    convert(star_office(CALC, sheet), CALC)
    content = zipfile.ZipFile(io.BytesIO(text)).read("content.xml")
    done = {*server.asked, *["macro"] * mark.exists(), *["file"] * (b"the index" in content)}
    assert done == set() if guarded else done >= {"/picture.png"}


def converting(temporary):
    """The processes of a LibreOffice that works in that folder."""
    found = []
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if f"UserInstallation={temporary.as_uri()}".encode() in command.read_bytes():
                found.append(int(command.parent.name))
    return found


def test_a_kill_leaves_no_process_and_no_file(share, temporary):
    share.write("long.wpd", LETTER + b"\nApples and pears." * 500_000)
    with background("ingest", share, "--libreoffice") as process:
        [folder] = until(lambda: list(temporary.glob("kontextual-*")))
        until(lambda: glob(str(conversion._sockets(folder)[0])))
        running = converting(temporary)
        process.kill()
    assert running
    until(lambda: not any(map(is_running, running)))
    until(lambda: not folder.exists() and not glob(str(conversion._sockets(folder)[0])))


def test_the_limits_hold_for_libreoffice(share, workspace, temporary):
    share.write("long.wpd", LETTER + b"\nApples and pears." * 500_000)
    job = workspace.ingest(share, libreoffice=True, timeout=1)
    assert codes(workspace, job) == {"long.wpd": ("failed", "extraction.timeout")}
    until(lambda: not converting(temporary) and not any(temporary.glob("kontextual-*")))
    with pytest.raises(ExtractionError, match="memory"):
        convert(LETTER, "application/vnd.wordperfect", limits=Limits(max_memory=20 << 20))
    with pytest.raises(ExtractionError, match="max_expanded_size"):
        convert(star_office(WRITER, " " * 9999), WRITER, limits=Limits(max_expanded_size=9999))


def test_a_missing_libreoffice_is_named(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    with pytest.raises(AdapterUnavailableError, match="soffice"):
        convert(LETTER, "application/vnd.wordperfect")
