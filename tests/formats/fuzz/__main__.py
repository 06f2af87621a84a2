"""Feed damaged copies of samples to the readers: each must give a document or a clear reason.

    python -m tests.formats.fuzz --seconds 600 [--seed N] [--only doc,rtf] [FOLDER...]

An input that does not is kept in the folder `--keep`, and the exit status is 1. If the process
itself dies, its last input is there as `current`.
"""

import argparse
import faulthandler
import resource
import time
from collections import Counter
from itertools import count
from pathlib import Path
from random import Random

from kontextual import KontextualError
from kontextual.extraction.media import sniff
from kontextual.model.options import Options
from kontextual.plugin.registry import Registry
from kontextual.plugin.routing import Router
from tests.formats.fuzz.mutations import mutated
from tests.formats.fuzz.trial import fault_in, place_of, read
from tests.formats.samples import FOLDERS, NO_SAMPLES

MOST_MEMORY = 2 << 30
LARGEST_SAMPLE = 200_000
HUNG = 150  # seconds, after which a library that hears no signal ends the run


def samples(folders, only):
    """For each reader, its route and its samples."""
    router, found = Router(Registry.discover(), Options()), {}
    for path in sorted(path for folder in folders for path in Path(folder).rglob("*")):
        if not path.is_file() or any(map(path.match, NO_SAMPLES)):
            continue
        data = path.read_bytes()
        route = router.route(path.suffix.lower(), sniff(data))
        name = route.extractor and route.extractor.info.name
        if name and name in (only or [name]) and len(data) <= LARGEST_SAMPLE:
            try:
                read(route, data)
            except KontextualError:
                continue
            found.setdefault(name, []).append((path, route, data))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="*", default=FOLDERS)
    parser.add_argument("--seconds", type=float, default=600, help="of CPU")
    parser.add_argument("--rounds", type=int, help="inputs for each reader, in place of --seconds")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", type=lambda names: names.split(","), help="readers")
    parser.add_argument("--keep", type=Path, default=Path("fuzz-findings"))
    given = parser.parse_args()
    given.keep.mkdir(exist_ok=True)
    readers, faults, tried = samples(given.folders, given.only), Counter(), 0
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    faulthandler.enable()
    for number in range(given.rounds) if given.rounds else count():
        if not given.rounds and time.process_time() > given.seconds:
            break
        faulthandler.dump_traceback_later(HUNG, exit=True)
        for name, own in readers.items():
            random = Random(f"{given.seed} {number} {name}")
            path, route, sound = random.choice(own)
            data, tried = mutated(sound, random), tried + 1
            (given.keep / "current").write_bytes(data)
            if data and (error := fault_in(route, data)):
                faults[place := place_of(error)] += 1
                if faults[place] == 1:
                    (kept := given.keep / f"{given.seed}-{number}-{path.name}").write_bytes(data)
                    print(f"{kept}: {place}: {str(error)[:100]}", flush=True)
    (given.keep / "current").unlink(missing_ok=True)
    print(f"{tried:,} inputs for {len(readers)} readers, {faults.total():,} faults")
    return bool(faults)


if __name__ == "__main__":
    raise SystemExit(main())
