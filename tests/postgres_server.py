"""A PostgreSQL server of our own, on a temporary folder and a loopback port, for tests and benchmarks."""

import csv
import gzip
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "s3cret-word"


def programs():
    """The folder of the server's programs, which Debian keeps off the PATH, or None."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    def __init__(self, port):
        self.port = port

    def url(self, user=f"owner:{PASSWORD}", database="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def sql(self, statements, rows=None):
        command = [programs() / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-c", statements, self.url()]
        given = {"input": rows} if isinstance(rows, bytes) else {"stdin": rows}
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, **given).stdout.decode().strip()

    def load(self, schema, folder):
        """Each CSV file as a table of the same spelling, with the types that OMOP gives its columns."""
        self.sql(f'create schema "{schema}"')
        for path in sorted(folder.glob("*.csv*")):
            zipped = path.suffix == ".gz"
            with (gzip.open if zipped else open)(path, "rt", encoding="utf-8") as file:
                columns = ", ".join(f'"{name}" {_type(name.lower())}' for name in next(csv.reader(file)))
            table = f'"{schema}"."{path.name.split(".")[0]}"'
            with path.open("rb") as file:
                rows = gzip.decompress(file.read()) if zipped else file
                self.sql(f"create table {table} ({columns}); copy {table} from stdin (format csv, header)", rows)


def _type(column):
    if column.endswith(("concept_id", "person_id", "occurrence_id", "exposure_id", "measurement_id", "_of_birth")):
        return "bigint"
    endings = {"_date": "date", "_datetime": "timestamp", "_number": "numeric", "quantity": "numeric"}
    kind = next((kind for ending, kind in endings.items() if column.endswith(ending)), "varchar")
    return "varchar" if column == "lot_number" else kind


@contextmanager
def running():
    # PostgreSQL refuses to run as root.
    account = {"user": "nobody"} if os.name == "posix" and os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="postgres-") as name:
        folder, server = Path(name), Server(free_port())
        (folder / "password").write_text(PASSWORD)
        for path in (folder, folder / "password") if account else ():
            shutil.chown(path, **account)

        def call(program, *arguments):
            command = [programs() / program, "-D", folder / "data", *arguments]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=folder, **account)

        call("initdb", "-N", "-U", "owner", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--locale=C")
        with (folder / "data/postgresql.conf").open("a") as settings:
            settings.write(f"port = {server.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n")
            settings.write("fsync = off\ntimezone = 'UTC'\n")
        call("pg_ctl", "--log=log", "--wait", "start")
        try:
            yield server
        finally:
            call("pg_ctl", "--mode=immediate", "stop")
