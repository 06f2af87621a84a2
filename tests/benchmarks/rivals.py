"""What kontextual is timed against: rivals.py NAME PATH... It also runs in the peers' Python."""

import os
import sys


def files_in(*folders):
    return sorted(
        os.path.join(folder, name)
        for root in folders
        for folder, _, names in os.walk(root)
        for name in names
    )


def kreuzberg(*folders):
    from kreuzberg import ExtractionConfig, batch_extract_files_sync

    config = ExtractionConfig(use_cache=False, disable_ocr=True)
    batch_extract_files_sync(files_in(*folders), config=config)


def markitdown(*folders, patience=0):
    import signal
    from contextlib import suppress

    from markitdown import MarkItDown

    converter = MarkItDown()
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for path in files_in(*folders):
        with suppress(Exception, KeyboardInterrupt):
            signal.alarm(patience)
            converter.convert(path)
        signal.alarm(0)


def impatient(*folders):
    """MarkItDown without its slowest files, which otherwise decide the ratio."""
    markitdown(*folders, patience=5)


def llama_index(question, *folders):
    """From a folder to a first answer, with its default readers and splitter."""
    from llama_index.core import SimpleDirectoryReader
    from llama_index.core.node_parser import SentenceSplitter
    from llama_index.retrievers.bm25 import BM25Retriever

    # It would transcribe these, with a model that it has to download.
    files = [path for path in files_in(*folders) if not path.endswith((".mp3", ".mp4"))]
    documents = SimpleDirectoryReader(input_files=files).load_data()
    nodes = SentenceSplitter().get_nodes_from_documents(documents)
    assert BM25Retriever.from_defaults(nodes=nodes).retrieve(question)


def insert(folder, database):
    import hashlib
    import sqlite3

    with sqlite3.connect(database) as connection:
        connection.execute("CREATE TABLE files (path TEXT PRIMARY KEY, sha256 TEXT, body BLOB)")
        for path in files_in(folder):
            with open(path, "rb") as file:
                data = file.read()
            row = path, hashlib.sha256(data).hexdigest(), data
            connection.execute("INSERT INTO files VALUES (?, ?, ?)", row)


def walk(folder):
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                walk(entry.path)
            else:
                entry.stat()


if __name__ == "__main__":
    if sys.argv[1] in ("kreuzberg", "markitdown", "impatient", "llama_index"):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # They warn of every bad file.
    globals()[sys.argv[1]](*sys.argv[2:])
