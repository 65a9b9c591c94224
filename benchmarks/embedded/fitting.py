"""Fit the confidence's multinomial logit, by maximum likelihood with a Gaussian prior."""

from typing import get_args

import numpy as np
from scipy.optimize import minimize

from dail_sql.correction.checks.base import FindingKind

FINDING_KINDS = get_args(FindingKind.__value__)
NAMES = ("bias", "improbability", "surprisal", "agreement", *FINDING_KINDS)
# A rare kind of finding keeps the prior's weight, and the other weights are almost free.
PRIOR_MEANS = np.array([-1.0 if name in FINDING_KINDS else 0.0 for name in NAMES])
PRIOR_DEVIATIONS = np.array([0.7 if name in FINDING_KINDS else 1.0 for name in NAMES])
PRIOR_DEVIATIONS[:2] = 10


def fit_weights(records):
    """Each question has the same weight, which its states share."""
    states = [
        (1 / len(record["states"]), [_to_matrix(g) for g in state], [g["score"] for g in state])
        for record in records
        for state in record["states"]
        if state
    ]

    def compute_loss(weights):
        loss = (((weights - PRIOR_MEANS) / PRIOR_DEVIATIONS) ** 2).sum() / 2
        for share, matrices, scores in states:
            logits = np.array([0, *((matrix @ weights).max() for matrix in matrices)])
            targets = np.array([0, *scores]) / max(sum(scores), 1)
            targets[0] = 1 - targets.sum()
            loss -= share * targets @ (logits - np.logaddexp.reduce(logits))
        return loss

    weights = minimize(compute_loss, PRIOR_MEANS).x
    return {name: round(float(weight), 2) for name, weight in zip(NAMES, weights, strict=True)}


def _to_matrix(group):
    return np.array([[features.get(name, 0) for name in NAMES] for features in group["features"]])
