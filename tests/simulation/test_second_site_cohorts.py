import pyarrow.compute as pc
import pyarrow.parquet as pq
import yaml

import adverso


def test_the_templates_find_the_true_cohorts_under_the_local_codes(tmp_path):
    summary = adverso.simulate(tmp_path / "export", patients=600, site="second", lost=0)
    adverso.ingest(tmp_path / "export", tmp_path / "store")
    for study in summary["studies"]:
        adverso.cohort(yaml.safe_load(adverso.new(study)), tmp_path / "store", tmp_path / f"{study}.parquet")
        found = pq.read_table(tmp_path / f"{study}.parquet").sort_by("subject_id")
        truth = pq.read_table(tmp_path / "export" / "truth.parquet").filter(pc.field("study") == study)
        assert found["subject_id"].to_pylist() == truth["subject_id"].to_pylist()
        assert found["label"].to_pylist() == truth["outcome"].to_pylist()
