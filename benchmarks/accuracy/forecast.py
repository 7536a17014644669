"""Kind `forecast` with default settings on the Mayo Clinic's visits in primary biliary cholangitis.

python benchmarks/accuracy/forecast.py FOLDER [TASK ...] [--models NAME ...]
"""

import argparse
import tempfile
import time
from pathlib import Path

import adverso

MAPPING = Path(__file__).parents[2] / "examples/mayo-pbcseq/mapping.yaml"

REPORTED = {
    "prothrombin": {"score": {"codes": ["LOINC/5902-2"]}, "above": 11},
    "albumin": {"score": {"codes": ["LOINC/1751-7"]}, "below": 3.5},
    "bilirubin": {"score": {"codes": ["LOINC/1975-2"]}, "above": 2},
}
FOR_TUNING = {
    "platelets": {"score": {"codes": ["LOINC/777-3"]}, "below": 150},
    "ast": {"score": {"codes": ["LOINC/1920-8"]}, "above": 120},
    "phosphatase": {"score": {"codes": ["LOINC/6768-6"]}, "above": 1200},
}
TASKS = REPORTED | FOR_TUNING


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", type=Path, help="the folder with pbcseq.csv and pbc.csv")
    parser.add_argument("tasks", nargs="*", default=list(REPORTED), help=f"any of {', '.join(TASKS)}")
    parser.add_argument("--models", nargs="+", help="instead of the default ones")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        adverso.ingest(options.source, folder / "store", mapping=MAPPING)
        for task in options.tasks:
            study = {"kind": "forecast", "models": options.models, **TASKS[task]}
            started, processor = time.perf_counter(), time.process_time()
            result = adverso.run(study, folder / "store", folder / task)
            print(f"{task}: {time.perf_counter() - started:.0f} s, {time.process_time() - processor:.0f} s of CPU")
            for model, facts in result["models"].items():
                auroc = "{value:.4f} ({low:.3f} to {high:.3f})".format(**facts["test"]["auroc"])
                print(f"  {model}{' (selected)' * (model == result['selected'])}: {auroc}", flush=True)


if __name__ == "__main__":
    main()
