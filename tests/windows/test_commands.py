"""The command line, and the processes behind it."""

import os
import subprocess
import sys
import threading
from pathlib import Path

from kontextual.system import children
from kontextual_plugins.reading import programs
from tests.support import COMMAND, SAMPLES, SCRIPTED, background, cli, is_running, lines, until

TEXT = "Äpfel, яблоки and 苹果"


def test_the_sample_corpus_is_read_and_answers_a_question():
    [job] = lines("ingest", SAMPLES, "--json")
    assert job["state"] == "completed"
    answer = cli("retrieve", "--budget", "200", "Why did the press stand still?").stdout
    assert r"reports\harvest-report-2024.pdf, page 1" in answer and "a bearing" in answer
    cli("verify")


def test_output_through_a_pipe_is_utf_8(share):
    share.write("яблоки.txt", TEXT)
    cli("ingest", share)
    output = subprocess.check_output([*COMMAND, "retrieve", "яблоки"])
    assert (
        TEXT.encode() in output and "share\\яблоки.txt".encode() in output and b"\r" not in output
    )


def test_a_console_shows_every_letter(share):
    share.write("a.txt", "Äpfel, яблоки and μήλα")
    cli("ingest", share)
    script = f"""
import subprocess, win32con, win32console, win32file
subprocess.run({[*COMMAND, "retrieve", "äpfel"]!a}, stdout=open("CONOUT$", "wb"))
access = win32con.GENERIC_READ | win32con.GENERIC_WRITE
console = win32file.CreateFileW("CONOUT$", access, 3, None, win32con.OPEN_EXISTING, 0)
screen = win32console.PyConsoleScreenBufferType(console)
text = screen.ReadConsoleOutputCharacter(1500, win32console.PyCOORDType(0, 0))
open("screen", "w", encoding="utf-8").write(text)
"""
    with background("-c", script, command=[sys.executable]) as process:
        assert process.wait(60) == 0, process.err.read_text()
    assert "Äpfel, яблоки and μήλα" in Path("screen").read_text("utf-8")


def test_a_reader_that_has_had_enough_is_no_error(share):
    share.write("a.txt", "Apples\n\n" * 50_000)
    cli("ingest", share)
    with subprocess.Popen(
        [*COMMAND, "export"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as export:
        export.stdout.read(1)
        export.stdout.close()
        assert (export.stderr.read(), export.wait(60)) == (b"", 0)


def test_a_pattern_is_not_replaced_by_the_files_of_the_current_folder(share):
    Path("here.log").touch()
    share.write("a.log", "Left out"), share.write("b.txt", "Beans")
    cli("ingest", share, "--exclude", "*.log")
    assert len(lines("export")) == 1


def test_a_program_in_the_current_folder_is_not_taken_for_an_installed_one():
    Path("planted.bat").touch()
    assert programs.installed("planted") is None and programs.installed("cmd")


def test_a_program_that_a_parser_started_dies_with_it_and_leaves_no_files(share):
    Path("starter.py").write_text(
        f"""
import pathlib, runpy, subprocess, sys, tempfile
scripted = runpy.run_path({SCRIPTED!r})
class Starter(scripted["Scripted"]):
    def extract(self, source):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        pathlib.Path("started").write_text(f"{{child.pid}} {{tempfile.mkdtemp()}}")
        return super().extract(source)
@scripted["hookimpl"]
def kontextual_extractors():
    return [Starter()]
"""
    )
    share.write("a.act", "hang")
    cli("ingest", share, "--plugin", "starter.py", "--timeout", "5", status=3)
    pid, folder = Path("started").read_text().split(" ", 1)
    until(lambda: not is_running(int(pid)))
    assert not os.path.exists(folder)


def test_a_workers_folder_goes_though_a_file_in_it_is_closed_late(tmp_path, monkeypatch):
    """Wine ends a killed process at once, so this one holds the file in its place."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    child = children.Child([sys.executable, "-c", ""], os.environ, children.SharedMemory(8), False)
    [folder] = tmp_path.glob("kontextual-worker-*")
    (folder / "later").touch()
    stopping = threading.Thread(target=child.stop)
    with (folder / "held").open("w"):
        stopping.start()
        until(lambda: not (folder / "later").exists())
    stopping.join()
    assert not folder.exists()


def test_in_a_virtual_environment_the_real_worker_is_measured(share):
    """There `python.exe` is a small launcher, and the worker its child."""
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", "env"], check=True
    )
    share.write("a.act", "hog"), share.write("b.act", "Beans")
    command = [r"env\Scripts\python.exe", "-m", "kontextual"]
    with background(
        "ingest", share, "--plugin", SCRIPTED, "--max-memory", "200MB", command=command
    ) as run:
        assert run.wait(120) == 3
    assert "extraction.out_of_memory" in run.out.read_text()
