"""DuckDB reads every cell of the tables in a folder: read_files.py FOLDER"""

import sys
from pathlib import Path

import duckdb

READERS = {
    "*.csv*": "read_csv($file, all_varchar = true)",
    "*.parquet": "read_parquet($file)",
    "*.ndjson": "read_ndjson_objects($file)",
}

files = [(reader, file) for pattern, reader in READERS.items() for file in Path(sys.argv[1]).rglob(pattern)]
if not files:
    sys.exit(f"{sys.argv[1]} holds no table.")
for reader, file in files:
    duckdb.execute(f"select bit_xor(hash(line)) from {reader} line", {"file": str(file)}).fetchall()
