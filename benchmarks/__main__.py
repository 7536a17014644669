"""Time every feature, and write the tables of docs/performance.md. Run it from the project's root."""

import argparse
import os
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name

from benchmarks import hardware
from benchmarks.bench import PEERS, Bench
from benchmarks.table import Table, with_block

MANUAL = Path(__file__).parent.parent / "docs" / "performance.md"
# A group's code is imported when it runs, so that even an error there costs one table.
HEADLINE = {
    "startup": "startup:startup",
    "import": "hospital:import_beside_meds_etl",
    "cohort": "hospital:cohort_beside_aces",
    "pretraining": "pretraining:pretraining",
    "scale": "hospital:csv_to_report",
    "dask": "dask:two_workers",
}
FEATURES = {
    "ingest": "records:formats",
    "vocabulary": "records:vocabulary",
    "store": "records:queries",
    "studies": "studies:kinds",
    "models": "studies:uses_of_a_run",
    "transformer": "studies:transformer",
    "selection": "studies:selection",
    "notes": "notes:notes",
    "review": "review:pages",
    "scoring": "scoring:requests",
}
GROUPS = HEADLINE | FEATURES
SETS = {"headline": HEADLINE, "features": FEATURES}


def parsed() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    sets = "; ".join(f"{name}, or any of {', '.join(groups)}" for name, groups in SETS.items())
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"{sets}. By default, all")
    parser.add_argument("--folder", type=Path, help="keeps generated inputs, peers' environments and raw results")
    parser.add_argument("--smoke", action="store_true", help="check the harness on tiny inputs, and write no tables")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes of the inputs")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("ADVERSO_TEST_DATA"),
        help="holds pmc-case-reports and terms-mesh; by default ADVERSO_TEST_DATA",
    )
    for peer in PEERS:
        parser.add_argument(f"--{peer}", type=Path, metavar="VENV", help="its environment; by default pip makes one")
    options = parser.parse_args()
    if unknown := [name for name in options.groups if name not in GROUPS | SETS]:
        parser.error(f"there is no group {unknown[0]}. Give {sets}")
    options.groups = dict.fromkeys(group for name in options.groups or SETS for group in SETS.get(name, [name]))
    return options


def run_group(name: str, bench: Bench, results: Path) -> Table:
    scale = f" --scale {bench.scale:g}" if bench.scale != 1 else ""
    table = Table(results / f"{name}.json", f"`python -m benchmarks {name}{scale}` on {hardware.described()}.")
    print(f"\n# {name}", flush=True)
    with table.step(name):
        resolve_name(f"benchmarks.groups.{GROUPS[name]}")(bench, table)
    table.save()
    if table.rows and not bench.smoke:
        with table.step(f"writing {MANUAL.name}"):
            page = with_block(MANUAL.read_text(encoding="utf-8"), name, table.markdown())
            MANUAL.write_text(page, encoding="utf-8", newline="\n")
    print(f"{name} took {time.perf_counter() - table.started:.0f} s", flush=True)
    return table


def main() -> None:
    options = parsed()
    with ExitStack() as stack:
        folder = (options.folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))).resolve()
        results = folder / ("smoke-results" if options.smoke else "results")
        results.mkdir(parents=True, exist_ok=True)
        work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="work-", dir=folder)))
        os.environ["ADVERSO_CACHE"] = str(work / "cache")
        given = {peer: path.resolve() for peer in PEERS if (path := getattr(options, peer))}
        bench = Bench(folder, work, options.smoke, options.scale, options.data, given)
        failed = [name for name in options.groups if run_group(name, bench, results).failures]
    if failed:
        sys.exit(f"Steps failed in: {' '.join(failed)}")


if __name__ == "__main__":
    main()
