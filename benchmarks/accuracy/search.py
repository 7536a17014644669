"""How much of a search's gain on validation patients is left on test patients, at a synthetic hospital."""

import argparse
import tempfile
from pathlib import Path

import yaml

import adverso


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=20_000)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--models", nargs="+", default=["logistic", "boosting", "tree"])
    given = parser.parse_args()
    study = yaml.safe_load(adverso.new("nsaid-ulcer"))
    study |= {"models": given.models, "evaluation": "holdout", "importance": False}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        adverso.simulate(folder / "omop", patients=given.patients)
        adverso.ingest(folder / "omop", folder / "store")
        for way, search in (("defaults", None), ("searched", {"trials": given.trials})):
            metrics = adverso.run(study | {"search": search}, folder / "store", folder / way)
            print(way, metrics["evaluation"]["parts"], "selected:", metrics["selected"])
            for model in given.models:
                facts = metrics["models"][model]
                print(f"  {model}: validation log loss {facts['validation_log_loss']:.4f}", facts["details"])
                print("    test:", {key: facts["test"][key] for key in ("brier", "auroc")})


if __name__ == "__main__":
    main()
