"""The command line: argument parsing and printing only."""

import gc
import logging
import os
import signal
import sys
from typing import Any

import click

from kontextual import __version__, system
from kontextual.cli import (
    assets,
    flows,
    ingestion,
    jobs,
    operating,
    plugins,
    problems,
    questions,
    serving,
    upkeep,
)
from kontextual.cli.printing import WANTS_JSON, emit, note, tell
from kontextual.model.errors import KontextualError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except KeyboardInterrupt:
            note("Stopped. Nothing is lost: the next run goes on from here.")
            ctx.exit(130)
        except KontextualError as error:
            found = error.diagnostic
        except OSError as error:
            if system.console.is_broken_pipe(error):  # The reader has had enough, as `head` does.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                ctx.exit(0)
            message = f"{error.filename or 'The output'} cannot be used: {error.strerror}."
            found = KontextualError("io.failed", message).diagnostic
        if ctx.meta.get(WANTS_JSON):
            emit({"error": found})
        tell(found, "Error: ")
        return ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="kontextual %(version)s")
def cli() -> None:
    """Turn a folder of files into normalized, versioned documents.

    Start with `kontextual ingest FOLDER`. Exit status: 0 done; 1 could not run; 2 wrong usage;
    3 ran, but some files failed or were quarantined, or deletions were held.
    """


for command in (
    *(ingestion.ingest, ingestion.watch, ingestion.work, upkeep.status, upkeep.explain),
    *(questions.retrieve, questions.search, questions.index),
    *(serving.serve, serving.mcp, serving.tokens),
    *(assets.list_assets, assets.show, assets.export, assets.changes),
    *(ingestion.extract, ingestion.submit, jobs.jobs, flows.flow, plugins.plugins),
    *(problems.problems, problems.holds, upkeep.verify, upkeep.prune),
    *(
        operating.backup,
        operating.restore,
        operating.erase,
        operating.sources,
        operating.duplicates,
    ),
):
    cli.add_command(command)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def main() -> None:
    gc.set_threshold(100_000, 20, 100)  # Batches make many records and no cycles.
    log = logging.getLogger("kontextual")
    log.addHandler(_Notes())
    log.setLevel(logging.INFO)
    log.propagate = False
    for number in system.console.STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    system.console.prepare_streams()
    try:
        # On Windows, click would put the files of the current folder in place of `--exclude *.log`.
        cli(prog_name="kontextual", windows_expand_args=False)
    finally:
        gc.freeze()  # Or the interpreter would look through every object on its way out.
