"""Time one Python call in a process that has imported the function: python -m benchmarks.call FILE

FILE holds the pickled call, and is overwritten with its seconds and its result.
"""

import pickle
import sys
import time
from pathlib import Path
from pkgutil import resolve_name

if __name__ == "__main__":
    file = Path(sys.argv[1])
    name, arguments, options = pickle.loads(file.read_bytes())
    function = resolve_name(name)
    started = time.perf_counter()
    result = function(*arguments, **options)
    file.write_bytes(pickle.dumps((time.perf_counter() - started, result)))
