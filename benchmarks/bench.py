"""What every group shares: sizes, folders, and the peers' environments."""

import os
import subprocess
import venv
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from benchmarks.job import remove

PEERS = {
    "meds_etl": ["meds_etl[cpp]==0.3.11", "polars==1.35.*"],  # later releases of Polars break it
    "aces": ["es-aces==0.7.3"],
    "medspacy": ["medspacy==1.3.1"],
}


@dataclass(frozen=True)
class Bench:
    folder: Path  # generated inputs, peers and raw results, which may outlive this run
    work: Path  # stores and runs, which depend on the code under test and so are never kept
    smoke: bool = False
    scale: float = 1
    data: Path | None = None
    environments: Mapping[str, Path] = field(default_factory=dict)

    def sizes(self, usual: int, *, smoke: int) -> list[int]:
        """The small input, which has the usual size, and the large one. A smoke run has one tiny input."""
        small = round(usual * self.scale)
        return [smoke] if self.smoke else [small, 10 * small]

    def generated(self, name: str, write: Callable[[Path, int], object], size: int) -> Path:
        """A folder of input. One that was interrupted is never taken for whole."""
        folder, partial = self.folder / f"{name}-{size}", self.folder / f"{name}-{size}.partial"
        if not folder.exists():
            remove(partial)
            partial.mkdir()
            write(partial, size)
            partial.rename(folder)
        return folder

    def yaml_file(self, name: str, keys: Mapping[str, object]) -> Path:
        path = self.work / f"{name}.yaml"
        path.write_text(yaml.safe_dump(dict(keys), sort_keys=False), encoding="utf-8")
        return path

    def peer(self, name: str, program: str) -> Path:
        """A program of the peer's own environment, which is installed at its first use unless one was given."""
        environment = self.environments.get(name, self.folder / "peers" / name)
        programs, installed = environment / ("Scripts" if os.name == "nt" else "bin"), environment / "installed.txt"
        wanted = " ".join(PEERS[name])
        if name not in self.environments and not (installed.exists() and installed.read_text() == wanted):
            venv.create(environment, with_pip=True)
            subprocess.run([programs / "python", "-m", "pip", "install", "--quiet", *PEERS[name]], check=True)
            installed.write_text(wanted)
        return programs / program
