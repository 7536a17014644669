"""The command `demo`: the main job from start to finish, on a synthetic hospital."""

from pathlib import Path
from typing import Any

from adverso.outputs import PathLike, whole_folder
from adverso.progress import log
from adverso.runs.pretrain import pretrain
from adverso.runs.run import run
from adverso.runs.templates import new
from adverso.simulation.simulate import simulate
from adverso.sources.ingest import ingest


def demo(out: PathLike = "adverso-demo", *, patients: int = 12_000, force: bool = False) -> dict[str, Any]:
    """Simulate, ingest, pretrain and run. Each step's result stays in `out`, to try the other commands on."""
    with whole_folder(out, job={"demo": patients}, force=force) as draft:
        omop, store, encoder, study, result = (
            draft.work / name for name in ("omop", "store", "encoder", "study.yaml", "run")
        )
        study.write_text(f"{new('nsaid-ulcer')}encoder: {encoder.name}\n", encoding="utf-8")
        steps = {
            omop: ("Simulating a hospital", lambda: simulate(omop, patients=patients)),
            store: ("Importing its records", lambda: ingest(omop, store)),
            encoder: ("Pretraining on its training patients", lambda: pretrain(store, encoder)),
        }
        for folder, (doing, step) in steps.items():
            if not folder.exists():
                log.info(doing)
                step()
        log.info("Running the study")
        metrics = run(study, store, result, force=True)
        for part in (*steps, study, result):
            part.rename(draft.result / part.name)
    return metrics | {"out": str(out), "report": str(Path(out) / result.name / "report.html")}
