"""Import each format of benchmarks/sources/ as a whole command, and print time and peak memory as a Markdown table.

python benchmarks/ingest_sources.py [--sources omop fhir] [--events 1000000 10000000] [--refresh] [--folder DIR]
"""

import argparse
import os
import runpy
import statistics
import tempfile
from pathlib import Path

from timing import ingest_command, measure

from adverso.store.store import Store

GENERATORS = {path.stem: path for path in sorted((Path(__file__).parent / "sources").glob("[!_]*.py"))}


def cells(name, events, options):
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        files, store = Path(scratch) / name, Path(scratch) / "store"
        files.mkdir()
        given = runpy.run_path(str(GENERATORS[name]))["write"](files, events)
        size = sum(file.stat().st_size for file in files.rglob("*") if file.is_file())
        rounds = [measure(ingest_command(store, **given), store) for _ in range(options.repeats)]
        seconds, peak = statistics.median(each[0] for each in rounds), max(each[1] for each in rounds)
        stored, rows = Store(store).manifest["events"], sum(line["read"] for line in Store(store).ledger)
        line = [name, f"{stored:,}", f"{size / 1e6:,.0f}" if size else "–", f"{seconds:.1f}", f"{rows / seconds:,.0f}"]
        line.append(f"{peak:.2f}")
        if options.refresh:
            seconds, peak = measure(ingest_command(store, **given, refresh=True))
            if Store(store).manifest["events"] != stored:
                raise SystemExit(f"{name}: a refresh with the same export changed the number of events.")
            line += [f"{seconds:.1f}", f"{peak:.2f}"]
        return line


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", nargs="+", choices=list(GENERATORS), default=list(GENERATORS))
    parser.add_argument("--events", nargs="+", type=int, default=[1_000_000, 10_000_000])
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--refresh", action="store_true", help="also refresh each store with the same export")
    parser.add_argument("--folder", type=Path, help="where the generated files may stand for a while")
    options = parser.parse_args()
    columns = ["Source", "Events stored", "MB of files", "Seconds", "Rows read a second", "Peak GB"]
    columns += ["Refresh, seconds", "Refresh, peak GB"] * options.refresh
    print(f"{os.cpu_count()} cores\n\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")
    for name in options.sources:
        for events in options.events:
            print(f"| {' | '.join(cells(name, events, options))} |", flush=True)


if __name__ == "__main__":
    main()
