import pytest
import yaml

import adverso


@pytest.fixture(scope="session")
def sites(tmp_path_factory):
    """Two synthetic hospitals as `first` and `second`, with a run of the count models on the first."""
    folder = tmp_path_factory.mktemp("sites")
    for site, patients in (("first", 10_000), ("second", 4000)):
        adverso.simulate(folder / f"{site}-omop", patients=patients, site=site)
        adverso.ingest(folder / f"{site}-omop", folder / site)
    study = yaml.safe_load(adverso.new("nsaid-ulcer")) | {"models": ["logistic", "boosting"], "evaluation": "holdout"}
    adverso.run(study, folder / "first", folder / "run")
    return folder
