"""Import OMOP files with Adverso and with meds_etl, as whole commands, and compare time and peak memory.

python benchmarks/ingest.py [--events 10000000] [--peer-python PYTHON | --no-peer] [--folder DIR]
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import venv
from pathlib import Path

from sources.omop import write
from timing import ingest_command, measure

PEER = ["meds_etl==0.3.11", "polars==1.35.*"]  # later releases of Polars break this one


def install_peer(folder):
    venv.create(folder, with_pip=True)
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", *PEER], check=True)
    return python


def compare(folder, options):
    source, out = folder / f"omop-{options.events}", folder / "out"
    if not source.exists():
        write(source, options.events)
    megabytes = sum(file.stat().st_size for file in source.iterdir()) / 1e6
    print(f"{options.events:,} events, {megabytes:,.0f} MB of CSV, {os.cpu_count()} cores")
    commands = {"adverso": ingest_command(out, source)}
    if not options.no_peer:
        peer = Path(options.peer_python or install_peer(folder / "peer")).with_name("meds_etl_omop")
        commands["meds_etl"] = [peer, source, out]
        commands["meds_etl, a process a core"] = [peer, source, out, "--num_proc", os.cpu_count()]
    rounds = [{name: measure(command, out) for name, command in commands.items()} for _ in range(options.repeats)]
    seconds = {name: statistics.median(each[name][0] for each in rounds) for name in commands}
    for name in commands:
        peak = max(each[name][1] for each in rounds)
        print(f"{name:28} {seconds[name]:6.1f} s {peak:5.2f} GB {seconds[name] / seconds['adverso']:5.1f}x the time")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peer-python", help="a Python that has meds_etl; by default one is set up")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--folder", type=Path, help="where to keep the generated files for another run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(options.folder or Path(scratch), options)


if __name__ == "__main__":
    main()
