"""Compare encoders by five-fold cross-validation on a sample of training texts alone.

python benchmarks/accuracy/encoders.py DATA ohsumed sentence-transformers/all-MiniLM-L6-v2 intfloat/e5-small-v2
"""

import argparse
import time
from pathlib import Path

import numpy as np
from documents import SETS
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from adverso.models.documents.encoder import Encoder
from adverso.models.documents.encoder_files import find_encoder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("set", choices=["ohsumed", "zh-cmedtc"])
    parser.add_argument("encoders", nargs="+")
    parser.add_argument("--sample", type=int, default=1500)
    options = parser.parse_args()
    rows = [row for row in SETS[options.set](options.data) if row["split"] == "train"]
    rows = [rows[place] for place in np.random.default_rng(0).permutation(len(rows))[: options.sample]]
    texts = [row["text"].split("\n")[0] for row in rows]  # of an abstract, the title
    for name in options.encoders:
        encoder = Encoder(find_encoder(name))
        encoder.encode(texts[:1], "hierarchical")
        start = time.process_time()
        vectors = encoder.encode(texts, "hierarchical")
        speed = len(texts) / (time.process_time() - start)
        model = make_pipeline(StandardScaler(), LogisticRegression(C=10 / encoder.width))
        accuracy = cross_val_score(model, vectors, [row["label"] for row in rows], cv=KFold(5)).mean()
        print(f"{name}: accuracy {accuracy:.3f}, {speed:.0f} texts a core-second", flush=True)


if __name__ == "__main__":
    main()
