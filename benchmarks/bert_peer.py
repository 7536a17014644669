"""One epoch of a tuned `BertForMaskedLM` at the paper's size. Needs the package `transformers`.

    python benchmarks/bert_peer.py SEQUENCES.npz OUT

Tuned means batches of like length, the real vocabulary, no attention dropout, fused attention and AdamW, and bfloat16
wherever the hardware multiplies that itself. It is handed its tokens, and neither validates nor writes checkpoints.
"""

import sys

import numpy as np
import torch
from transformers import BertConfig, BertForMaskedLM

from adverso.models.training import best_device, gains_from_bfloat16
from adverso.sequences import MASK, PAD, SPECIAL_TOKENS

WIDTH = 256


def batch_of(sequences, vocabulary, random):
    """Padded, with 30% of events chosen: 80% of those are masked, 10% swapped and 10% kept."""
    lengths = np.array([len(sequence) for sequence in sequences])
    real = np.arange(lengths.max()) < lengths[:, None]
    tokens = np.full(real.shape, PAD)
    tokens[real] = np.concatenate(sequences)
    chosen, fates = (tokens >= len(SPECIAL_TOKENS)) & (random.random(real.shape) < 0.3), random.random(real.shape)
    swaps = random.integers(len(SPECIAL_TOKENS), vocabulary, real.shape)
    inputs = np.select([chosen & (fates < 0.8), chosen & (fates < 0.9)], [MASK, swaps], tokens)
    return {"input_ids": inputs, "attention_mask": real, "labels": np.where(chosen, tokens, -100)}


def main(file, out):
    saved, device, random = np.load(file), best_device(), np.random.default_rng(0)
    sequences, vocabulary = sorted(np.split(saved["tokens"], saved["offsets"][1:-1]), key=len), int(saved["vocabulary"])
    config = BertConfig(
        vocab_size=vocabulary + -vocabulary % 64,  # a round size, which the output layer multiplies fastest
        hidden_size=WIDTH,
        num_hidden_layers=6,
        num_attention_heads=8,
        intermediate_size=512,
        max_position_embeddings=2048,
        attention_probs_dropout_prob=0.0,
        attn_implementation="sdpa",
    )
    model = BertForMaskedLM(config).to(device).train()
    optimiser = torch.optim.AdamW(model.parameters(), lr=5e-5, fused=True)
    size = 16 if device.type == "cpu" else 256  # as published, and enough to keep a GPU busy
    # Counted from the longest, so that a last, smaller batch holds the shortest.
    for end in random.permutation(np.arange(len(sequences), 0, -size)):
        batch = batch_of(sequences[max(end - size, 0) : end], vocabulary, random)
        with torch.autocast(device.type, torch.bfloat16, enabled=gains_from_bfloat16(device, WIDTH)):
            loss = model(**{name: torch.from_numpy(array).to(device) for name, array in batch.items()}).loss
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    model.save_pretrained(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
