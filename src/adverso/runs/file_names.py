"""Where a command's files go."""

from collections.abc import Sequence
from pathlib import Path

from adverso.errors import AdversoError
from adverso.outputs import PathLike

TABLE_ENDINGS = (".csv", ".parquet")


def file_path(out: PathLike, endings: Sequence[str], *inputs: PathLike) -> Path:
    """Check the name of an output before the work that fills it."""
    path = Path(out)
    if path.suffix.lower() not in endings or path.is_dir():
        raise AdversoError(f"{out}: the result is one file. Give a file name that ends in {' or '.join(endings)}.")
    if path.exists() and any(path.resolve().is_relative_to(Path(kept).resolve()) for kept in inputs):
        raise AdversoError(f"{out}: this file is among the command's input. Choose another name.")
    return path


def beside(path: Path, topic: str) -> Path:
    """`cohort.attrition.csv` for `cohort.csv`."""
    return path.with_name(f"{path.stem}.{topic}{path.suffix}")
