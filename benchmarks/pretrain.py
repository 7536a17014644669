"""Pretraining speed at the paper's size, beside a tuned `BertForMaskedLM`. Needs the package `transformers`.

    python benchmarks/pretrain.py [--device cuda]

All three train on the same synthetic histories, with the same number of sequences in a batch, in turns. Only tokens
that a network reads are counted: no padding, and for the causal objective not the day separators that it skips.
"""

import argparse
import statistics
import time

import numpy as np
import torch
from transformers import BertConfig, BertForMaskedLM

from adverso.models.training import Plan, Trainer, gains_from_bfloat16
from adverso.models.trajectory.network import MAX_TOKENS, SIZES, Network, Shape
from adverso.models.trajectory.pretraining import Pretraining, TokenPredictor, masked
from adverso.sequences import CLS, FEMALE, PAD, SEP, SPECIAL_TOKENS, Sequences, offsets_of

SIZE = SIZES["paper"]
VOCABULARY_SHARES = (0.3, 0.3, 0.3, 0.1)  # condition, drug, measurement, procedure
TOKEN_SHARES = (0.15, 0.3, 0.45, 0.1)


def histories(count, domain_sizes, random):
    """Lengths are log-normal with a median of 200 tokens, and a day has about eight events."""
    lengths = np.clip(random.lognormal(np.log(200), 0.9, count), 50, MAX_TOKENS).astype(int)
    offsets, sizes = offsets_of(lengths), np.array(domain_sizes)
    domains = 1 + random.choice(len(TOKEN_SHARES), offsets[-1], p=TOKEN_SHARES)
    tokens = offsets_of(sizes)[domains] + (sizes[domains] ** random.random(offsets[-1])).astype(int) - 1
    tokens[random.random(offsets[-1]) < 1 / 9] = SEP
    tokens[offsets[:-1]], tokens[offsets[:-1] + 1], tokens[offsets[1:] - 1] = CLS, FEMALE, SEP
    days = np.cumsum(np.roll(tokens == SEP, 1) * random.integers(1, 60, offsets[-1]))
    days_before = np.repeat(days[offsets[1:] - 1], lengths) - days
    domains[tokens < len(SPECIAL_TOKENS)] = 0
    return Sequences(offsets, tokens, domains, 70 - days_before // 365, days_before)


def ours(objective, sequences, domain_sizes, batch_size, device):
    """A function that trains for one epoch, by the code that `adverso pretrain` runs, and the tokens in an epoch."""
    predictor = TokenPredictor(Network(Shape(domain_sizes, "paper", objective))).to(device)
    task = Pretraining(predictor, sequences, sequences[:8], batch_size)
    plan = Plan(10**6, 5e-5, steps_per_check=1, patience=1, bfloat16=gains_from_bfloat16(device, SIZE.width))
    trainer = Trainer(predictor, task, plan, seed=0)

    def epoch():
        for _ in range(task.steps_per_epoch):
            trainer.step()

    return epoch, len(task.pieces.tokens)


def peer(sequences, vocabulary, batch_size, device):
    """Batches of like length, the real vocabulary, no attention dropout, fused attention and AdamW.

    It has bfloat16 wherever the hardware multiplies that itself, since emulation is far slower than float32.
    Its batches are masked, padded and put on the device before the clock starts.
    """
    config = BertConfig(
        vocab_size=vocabulary,
        hidden_size=SIZE.width,
        num_hidden_layers=SIZE.layers,
        num_attention_heads=SIZE.heads,
        intermediate_size=SIZE.feed_forward,
        max_position_embeddings=MAX_TOKENS,
        attention_probs_dropout_prob=0.0,
        attn_implementation="sdpa",
    )
    model = BertForMaskedLM(config).to(device).train()
    optimiser = torch.optim.AdamW(model.parameters(), lr=5e-5, fused=True)
    pieces = sequences.pieces(MAX_TOKENS)
    rows = np.argsort(pieces.lengths).reshape(-1, batch_size)
    batches = [padded(pieces[own], vocabulary, device) for own in rows]

    def epoch():
        for batch in batches:
            with torch.autocast(device.type, torch.bfloat16, enabled=gains_from_bfloat16(device, SIZE.width)):
                loss = model(**batch).loss
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()

    return epoch, len(pieces.tokens)


def padded(pieces, vocabulary, device):
    inputs, places, targets = masked(pieces, vocabulary, np.random.default_rng(0))
    answers = np.full(len(inputs.tokens), -100)
    answers[places] = targets
    real = np.arange(pieces.lengths.max()) < pieces.lengths[:, None]
    tokens, labels = np.full(real.shape, PAD), np.full(real.shape, -100)
    tokens[real], labels[real] = inputs.tokens, answers
    arrays = {"input_ids": tokens, "attention_mask": real, "labels": labels}
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


def like_lengths(batches, batch_size, domain_sizes):
    """A sample that sorts into batches as evenly as a whole hospital would, so the peer pads no more than there."""
    pool = histories(20_000, domain_sizes, np.random.default_rng(0))
    starts = ((np.arange(batches) + 0.5) / batches * (len(pool) - batch_size)).astype(int)
    return pool[np.argsort(pool.lengths)[(starts[:, None] + np.arange(batch_size)).ravel()]]


def seconds(epoch, device):
    began = time.perf_counter()
    epoch()
    if device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cpu", type=torch.device)
    parser.add_argument("--vocabulary", default=15_000, type=int)
    parser.add_argument("--batch-size", type=int, help="sequences; 16 as published on a CPU, 256 on a GPU")
    parser.add_argument("--batches", type=int, help="in each round; 6 on a CPU, 20 on a GPU")
    parser.add_argument("--rounds", default=3, type=int)
    options = parser.parse_args()
    device, on_gpu = options.device, options.device.type == "cuda"
    batch_size = options.batch_size or (256 if on_gpu else 16)
    domain_sizes = (len(SPECIAL_TOKENS), *(int(share * options.vocabulary) for share in VOCABULARY_SHARES))
    domain_sizes += (-sum(domain_sizes) % 64,)  # a round total, which the peer's output layer multiplies fastest
    sequences = like_lengths(options.batches or (20 if on_gpu else 6), batch_size, domain_sizes)

    contenders = {"BertForMaskedLM": peer(sequences, sum(domain_sizes), batch_size, device)}
    for objective in ("masked", "causal"):
        contenders[f"adverso, {objective}"] = ours(objective, sequences, domain_sizes, batch_size, device)
    speeds = {name: [] for name in contenders}
    for _ in range(1 + options.rounds):  # the first round warms up
        for name, (epoch, tokens) in contenders.items():
            speeds[name].append(tokens / seconds(epoch, device))

    hardware = torch.cuda.get_device_name() if on_gpu else f"{torch.get_num_threads()} CPU threads"
    hardware += ", bfloat16" if gains_from_bfloat16(device, SIZE.width) else ", float32"
    print(f"{hardware}, vocabulary {sum(domain_sizes):,}, batches of {batch_size}, median of {options.rounds} rounds")
    medians = {name: statistics.median(rounds[1:]) for name, rounds in speeds.items()}
    for name, speed in medians.items():
        print(f"{name:<18}{speed:>12,.0f} tokens/s{speed / medians['BertForMaskedLM']:>7.2f}x")


if __name__ == "__main__":
    main()
