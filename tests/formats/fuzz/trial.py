"""Read one input under a cap on time, and tell a bug from a clear reason."""

import signal
import traceback
from pathlib import Path

import kontextual_plugins
from kontextual import KontextualError, Rendition, Source
from kontextual.extraction.encoded import encode
from kontextual.extraction.media import sniff
from kontextual.rules.validation import judge

MOST_SECONDS = 5  # of CPU, for an input that takes a hundredth of one when it is sound
# No damage excuses these in our own code, whatever error they were turned into.
BUGS = ArithmeticError, AssertionError, AttributeError, IndexError, KeyError, NameError, TypeError
OURS = tuple(kontextual_plugins.__path__)


class TooSlow(KeyboardInterrupt):
    """No reader catches an interrupt."""


def read(route, data):
    sniff(data)
    source = Source(data, route.media_type)
    document = route.extractor.extract(source)
    if not isinstance(document, Rendition):
        encoded = encode(document).whole()
        _, problems = judge(encoded, source.sha256, source.size, has_members=True)
        assert not problems, problems[0].message


def fault_in(route, data):
    """The error that should not have been, if there is one."""
    signal.signal(signal.SIGPROF, too_slow)
    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
    try:
        read(route, data)
    except KontextualError as error:
        return hidden_bug(error)
    except BaseException as error:
        if type(error) is KeyboardInterrupt:
            raise
        return error
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return None


def hidden_bug(error):
    while error := error.__context__:
        raised_in = traceback.extract_tb(error.__traceback__)[-1].filename
        if isinstance(error, BUGS) and raised_in.startswith(OURS):
            return error
    return None


def place_of(error):
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((f for f in reversed(frames) if f.filename.startswith(OURS)), frames[-1])
    return f"{type(error).__name__} in {'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}"


def too_slow(*_):
    raise TooSlow(f"It took more than {MOST_SECONDS} seconds.")
