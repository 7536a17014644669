"""Twenty clients call the hooks and the scoring API without pause. Any error fails, and so does memory that grows.

python -m benchmarks.soak [--calls N]
"""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from scipy.stats import theilslopes

from benchmarks.bench import Bench
from benchmarks.charts import require_risk, scoring
from benchmarks.timing import family, resident_bytes

CLIENTS, SAMPLES, FEWEST_CALLS = 20, 100, 3000
MOST_BYTES_A_CALL = 20_000


def growth(calls: Sequence[int], memory: Sequence[int]) -> float:
    """Bytes a call, once the first quarter has filled the caches.

    It is the median slope between samples, which a few peaks don't move. A share of the server's memory would be no
    limit: 50 kB a call over a thousand calls is within the noise of a server that holds PyTorch.
    """
    warm = len(calls) // 4
    return float(theilslopes(memory[warm:], calls[warm:]).slope)


def soak(bench: Bench, total: int) -> bool:
    calls, memory, errors = [], [], Counter[str]()
    with scoring(bench, 1000) as served, served.client() as web, ThreadPoolExecutor(CLIENTS) as pool:

        def call(number: int) -> str:
            patient, route = divmod(number, len(served.routes))
            try:
                require_risk(web.send(served.routes[route].request(web, patient)))
            except (httpx.HTTPError, ValueError) as error:
                return f"{type(error).__name__}: {error}"[:200]
            return ""

        for done, error in enumerate(pool.map(call, range(total)), 1):
            errors.update([error] if error else [])
            if done % max(total // SAMPLES, 1) == 0:
                calls.append(done)
                memory.append(resident_bytes(family(served.server.pid)))
                if len(calls) % 10 == 0:
                    print(f"{done:,} calls, {errors.total()} errors, {memory[-1] / 1e6:,.0f} MB", flush=True)
    slope = growth(calls, memory)
    print(f"Memory changes by {slope / 1e3:+.1f} kB a call, and may grow by {MOST_BYTES_A_CALL / 1e3:.0f}.")
    print(f"Errors: {dict(errors) or 0}")
    return not errors and slope <= MOST_BYTES_A_CALL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--calls", type=int, default=FEWEST_CALLS)
    options = parser.parse_args()
    if options.calls < FEWEST_CALLS:
        parser.error(f"fewer than {FEWEST_CALLS:,} calls can't tell a leak from noise")
    with tempfile.TemporaryDirectory() as scratch:
        passed = soak(Bench(Path(scratch), Path(scratch)), options.calls)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
