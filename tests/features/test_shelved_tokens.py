"""Timelines and sequences on disk, in many parts, against the same in memory."""

import tempfile
import tracemalloc
from collections import defaultdict

import numpy as np
import pytest
from order_data import ordered_examples

import adverso
from adverso import scratch
from adverso.features import shelved_rows
from adverso.features.shelved_sequences import shelved
from adverso.features.timelines import Term, Timelines
from adverso.features.tokens import MIN_PATIENTS, Tokenizer
from adverso.ragged import offsets_of
from adverso.store import writer
from adverso.store.history import whole_histories
from adverso.store.store import Store


def on_disk(patch, part):
    patch.setattr(scratch, "BYTES_IN_MEMORY", 0)
    patch.setattr(shelved_rows, "PART", part)
    patch.setattr(shelved_rows, "_BLOCK", part // 3)


def plain(sequences):
    return [(array.dtype, array.tolist()) for array in sequences.arrays]


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hospital")
    adverso.simulate(folder / "omop", patients=100)
    adverso.ingest(folder / "omop", folder / "one")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writer, "EVENTS_A_SHARD", Store(folder / "one").manifest["events"] // 3)
        adverso.ingest(folder / "omop", folder / "several")
    one, several = Store(folder / "one"), Store(folder / "several")
    assert one.manifest["shards"] == 1 < several.manifest["shards"]
    return one, several


def cuts_by_definition(timelines):
    patients, values = defaultdict(set), defaultdict(list)
    for row, number, amount in zip(timelines.owners, timelines.events["term"], timelines.events["amount"], strict=True):
        patients[timelines.terms[number]].add(timelines.rows["subject_id"][row])
        values[timelines.terms[number]].append(amount)
    cuts, rare = {}, defaultdict(set)
    for term, own in patients.items():
        if len(own) >= MIN_PATIENTS:
            cuts[term] = np.quantile(values[term], np.arange(1, 10) / 10).tolist() if term.numeric else []
        else:
            rare[Term(term.domain, term.code)] |= own
    return cuts | {term: [] for term, own in rare.items() if len(own) >= MIN_PATIENTS}


def test_shards_and_parts_change_no_cut_and_no_token(stores, monkeypatch):
    one, several = stores
    random = np.random.default_rng(0)
    rows = whole_histories(one.subjects.take(random.integers(100, size=130)))  # some patients twice
    whole = Timelines.extract(next(one.shards()), rows)
    on_disk(monkeypatch, 2000)
    parted = Timelines.of(several, rows)
    assert parted.terms == whole.terms and len(list(parted.parts())) > 3
    for chosen in (np.arange(130), random.integers(130, size=60), np.arange(7), np.arange(0)):
        tokenizer, own = Tokenizer().fit(parted.take(chosen)), whole.take(chosen)
        assert tokenizer.cuts_ == cuts_by_definition(own)
        assert plain(tokenizer.transform(parted.take(chosen))) == plain(tokenizer.transform(own))


@pytest.mark.parametrize("objective", ["masked", "causal"])
def test_pretraining_from_disk_gives_the_same_weights(stores, tmp_path, monkeypatch, objective):
    def files(store, name):
        adverso.pretrain(store.path, tmp_path / name, objective=objective, epochs=1)
        return {path.name: path.read_bytes() for path in (tmp_path / name).iterdir() if path.name != "adverso.json"}

    in_memory = files(stores[0], "memory")
    on_disk(monkeypatch, 1000)
    assert len(in_memory) > 2 and files(stores[1], "disk") == in_memory


@pytest.mark.parametrize(
    "change",
    [
        lambda sequences: sequences[np.array([5, -1, 5, *range(30, 0, -1)])][3:],
        lambda sequences: sequences[np.arange(40) % 3 > 0].without_day_separators().newest(7),
        lambda sequences: sequences[::-1].pieces(5),
        lambda sequences: sequences[:0].pieces(5),
    ],
)
def test_shelved_sequences_are_cut_like_others(change, monkeypatch):
    on_disk(monkeypatch, 50)
    whole, shares = ordered_examples(40).inputs, np.array_split(np.random.default_rng(0).permutation(40), 4)
    parted = shelved(40, ((own, whole[own]) for own in shares))
    assert len(list(parted.parts())) > 3 and plain(change(parted)) == plain(change(whole))
    assert parted.fingerprint().tobytes() == parted[:].fingerprint().tobytes() != parted[::-1].fingerprint().tobytes()


def test_memory_follows_the_part(monkeypatch):
    on_disk(monkeypatch, 15_000)
    terms = tuple(Term("measurement", f"lab{number:02}", True) for number in range(50))
    random, parts, rows, length = np.random.default_rng(0), 100, 10, 1500

    def part(first):
        numbers, size = first + parts * np.arange(rows), rows * length
        people = {"subject_id": numbers, "sex": np.full(rows, "male", object), "age": np.full(rows, 50, np.int16)}
        events = {"term": random.integers(50, size=size, dtype=np.int32), "amount": random.random(size)}
        events |= {"age": np.zeros(size, np.int16), "days_before": np.arange(size, 0, -1, np.int32) // 3}
        return numbers, Timelines(terms, offsets_of(np.full(rows, length)), people, events)

    tracemalloc.start()
    try:
        timelines = Timelines.of_parts(parts * rows, map(part, range(parts)))
        pieces = Tokenizer().fit(timelines).transform(timelines)[::-1].without_day_separators().pieces(512)
        assert pieces.has_known_events() and len(pieces.fingerprint()) and len(pieces[::100].tokens) > 10_000
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * parts * rows * length  # less than the tokens' own column


def test_one_patient_needs_no_disk(stores, monkeypatch):
    on_disk(monkeypatch, 3)
    monkeypatch.delattr(tempfile, "TemporaryFile")
    patient, tokenizer = stores[1].of_patient(stores[1].subjects["source_id"][0].as_py()), Tokenizer()
    tokenizer.cuts_ = {}
    assert len(tokenizer.transform(Timelines.of(patient, whole_histories(patient.subjects))).newest(9).tokens) == 9
