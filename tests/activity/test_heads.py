import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score

from edgeadapt.activity.heads import (
    confusion_counts,
    fit_discriminant,
    fit_linear,
    folds,
    macro_f1,
    scorer,
)
from edgeadapt.activity.windows import Labelled


def test_macro_f1_agrees_with_scikit_learn_and_counts_unknown_as_wrong():
    truths, answers = np.random.default_rng(0).integers([[0], [-1]], 5, (2, 300))
    expected = f1_score(truths, answers, labels=range(5), average="macro")
    assert macro_f1(confusion_counts(truths, answers, 5)) == pytest.approx(expected)


@pytest.mark.parametrize("width", [4, 120])
def test_a_class_may_be_done_in_two_opposite_ways(width):
    rng = np.random.default_rng(0)
    corners = rng.choice([-1, 1], (400, 2))
    features = np.repeat(corners, width // 2, axis=1) + rng.normal(0, 0.1, (400, width))
    labels = (corners[:, 0] == corners[:, 1]).astype(int)
    head = fit_discriminant(features[:60], np.eye(2)[labels[:60]])
    assert np.mean(scorer(head)(features[60:])[0].argmax(axis=1) == labels[60:]) > 0.95


def test_one_example_a_class_and_a_constant_feature_are_enough():
    features = np.array([[0.0, 7], [1, 7], [2, 7]])
    head = fit_discriminant(features, np.eye(3))
    assert scorer(head)(features + np.array([0.1, 0]))[0].argmax(axis=1).tolist() == [0, 1, 2]


def test_the_linear_head_takes_the_steps_that_torch_does():
    features = np.random.default_rng(1).normal(size=(18, 5))
    labels, rng = np.arange(18) % 3, np.random.default_rng(0)
    weights = torch.tensor(rng.uniform(-1, 1, (6, 3)) / np.sqrt(5), requires_grad=True)
    optimiser = torch.optim.Adam([weights], lr=0.005)
    for _ in range(20):
        for batch in rng.permutation(18)[:16].reshape(4, 4):
            scores = torch.tensor(features[batch]) @ weights[:5] + weights[5]
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(scores, torch.tensor(labels[batch])).backward()
            optimiser.step()
    head = fit_linear(features, np.eye(3)[labels])
    np.testing.assert_allclose(head["weights"], weights.detach()[:5], atol=1e-8)


def test_cross_validation_never_trains_on_rows_that_it_scores():
    starts, labels = np.tile(np.arange(0, 300, 5), 2), np.repeat([0, 1], 60)
    pairs = folds(Labelled(np.zeros((120, 20, 1)), labels, starts))
    places = starts + 1000 * labels
    for kept, held in pairs:
        assert np.abs(places[kept, None] - places[held]).min() >= 20
    assert (sum(held for _, held in pairs) == 1).all()
    assert not folds(Labelled(np.zeros((120, 400, 1)), labels, starts))
