"""Train the skeleton predictor.

Each skeleton's score is the sum of the scores of its parts (tokens and token trigrams), so a rare
skeleton learns from the common ones that share its clauses.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from threading import Lock

import numpy as np
from numpy.typing import NDArray
lazy from threadpoolctl import threadpool_limits

from dail_sql.examples.example import Example
from dail_sql.examples.predictor.model import INPUT_SCALE, Predictor, compute_softmax
from dail_sql.text.index import Floats
from dail_sql.text.tokenizer import list_ngrams

type Indices = NDArray[np.intp]

# Chosen on training databases held out from the pool.
_HIDDEN_SIZE = 128
_EPOCHS = 10
_BATCH_SIZE = 64
_INPUT_DROPOUT = 0.3
_HIDDEN_DROPOUT = 0.2
_INPUT_LEARNING_RATE = 0.045
_OUTPUT_LEARNING_RATE = 0.015
_MAX_DATABASE_WEIGHT = 80  # The examples of one database weigh at most this much in total.
# These bound the time and memory of a fit, for any pool size.
_MAX_SKELETONS = 2_000
_MAX_FEATURES = 30_000
_MAX_PARTS = 1_000
_MAX_STEPS = 8_000

# The BLAS thread limit is process-wide: overlapping fits would restore each other's value.
_blas_limit_lock = Lock()


def fit_predictor(examples: Sequence[Example], features: Sequence[Sequence[str]]) -> Predictor:
    common = Counter(example.skeleton for example in examples).most_common(_MAX_SKELETONS)
    classes = {skeleton: index for index, (skeleton, _) in enumerate(common)}
    vocabulary = {f: row for row, f in enumerate(_select_features(examples, features))}
    sizes = Counter(example.db_id for example in examples)
    samples = [(e, fs) for e, fs in zip(examples, features, strict=True) if e.skeleton in classes]
    weights = np.array([min(1, _MAX_DATABASE_WEIGHT / sizes[e.db_id]) for e, _ in samples], "f4")
    rows = [np.array([vocabulary[f] for f in fs if f in vocabulary], np.intp) for _, fs in samples]
    labels = np.array([classes[example.skeleton] for example, _ in samples])
    parts = _build_part_matrix(list(classes))
    # The matrices are small, so extra BLAS threads only busy-wait, and stall on a loaded machine.
    with _blas_limit_lock, threadpool_limits(limits=1, user_api="blas"):
        layers = _train_network(rows, labels, weights / weights.max(), parts, len(vocabulary))
    return Predictor(list(vocabulary), list(classes), *layers)


def _select_features(examples: Sequence[Example], features: Sequence[Sequence[str]]) -> list[str]:
    """Select the features seen in several databases: the others are domain-specific."""
    database_count = len({example.db_id for example in examples})
    by_source: dict[str | int, set[str]] = defaultdict(set)
    for position, (example, example_features) in enumerate(zip(examples, features, strict=True)):
        by_source[example.db_id if database_count >= 8 else position].update(example_features)
    min_count = 4 if database_count >= 50 else 2 if len(examples) >= 100 else 1
    counts = Counter(chain.from_iterable(by_source.values()))
    ranked = sorted((-count, feature) for feature, count in counts.items() if count >= min_count)
    return [feature for _, feature in ranked[:_MAX_FEATURES]]


def _build_part_matrix(skeletons: Sequence[str]) -> Floats:
    """Build a binary matrix of skeletons by parts. Repeats of a token are distinct parts."""
    parts = []
    for skeleton in skeletons:
        tokens = skeleton.split()
        unigrams = [f"{token} #{i}" for token, n in Counter(tokens).items() for i in range(n)]
        parts.append(dict.fromkeys(unigrams + list_ngrams(tokens, 3)[2 * len(tokens) - 1 :]))
    common = Counter(chain.from_iterable(parts)).most_common(_MAX_PARTS)
    columns = {part: column for column, (part, count) in enumerate(common) if count > 1}
    matrix = np.zeros((len(skeletons), len(columns)), "f4")
    for row, skeleton_parts in enumerate(parts):
        matrix[row, [columns[part] for part in skeleton_parts if part in columns]] = 1
    return matrix


def _train_network(
    rows: Sequence[Indices], labels: Indices, weights: Floats, parts: Floats, feature_count: int
) -> tuple[Floats, Floats]:
    """AdaGrad on the cross-entropy, touching only the input rows that each batch uses."""
    rng = np.random.default_rng(0)
    input_weights = rng.standard_normal((feature_count, _HIDDEN_SIZE), "f4") * np.float32(0.05)
    part_weights = rng.standard_normal((_HIDDEN_SIZE, parts.shape[1]), "f4") * np.float32(0.05)
    class_weights = np.zeros((_HIDDEN_SIZE, len(parts)), "f4")
    bias = np.log(np.bincount(labels) / len(labels)).astype("f4")
    input_squares = np.full(feature_count, 1e-6, "f4")
    part_squares = np.full_like(part_weights, 1e-3)
    class_squares = np.full_like(class_weights, 1e-1)

    order = np.concatenate([rng.permutation(len(rows)) for _ in range(_EPOCHS)])
    for start in range(0, min(len(order), _MAX_STEPS * _BATCH_SIZE), _BATCH_SIZE):
        batch = order[start : start + _BATCH_SIZE].tolist()
        used = np.concatenate([rows[i] for i in batch])
        batch_rows = np.repeat(np.arange(len(batch)), [len(rows[i]) for i in batch])
        dropout_mask = rng.random(len(used)) > _INPUT_DROPOUT
        used, column = np.unique(used[dropout_mask], return_inverse=True)
        batch_input = np.zeros((len(batch), len(used)), "f4")
        batch_input[batch_rows[dropout_mask], column] = INPUT_SCALE / (1 - _INPUT_DROPOUT)

        preactivation = batch_input @ input_weights[used]
        active = (preactivation > 0) & (rng.random(preactivation.shape, "f4") > _HIDDEN_DROPOUT)
        gate = active / np.float32(1 - _HIDDEN_DROPOUT)
        hidden = preactivation * gate
        error = compute_softmax(hidden @ part_weights @ parts.T + hidden @ class_weights + bias)
        error[np.arange(len(batch)), labels[batch]] -= 1
        error *= weights[batch, None]

        part_error = error @ parts
        gradient = batch_input.T @ ((part_error @ part_weights.T + error @ class_weights.T) * gate)
        input_squares[used] += (gradient * gradient).mean(axis=1)
        input_weights[used] -= _INPUT_LEARNING_RATE * gradient / np.sqrt(input_squares[used, None])
        for layer, squares, layer_error in (
            (part_weights, part_squares, part_error),
            (class_weights, class_squares, error),
        ):
            gradient = hidden.T @ layer_error
            squares += gradient * gradient
            layer -= _OUTPUT_LEARNING_RATE * gradient / np.sqrt(squares)
    return input_weights, np.vstack([part_weights @ parts.T + class_weights, bias])
