import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from splatbench.metrics import segmentation


@given(st.integers(0, 2**32 - 1))
def test_official_counts_equal_those_of_a_confusion_matrix(seed):
    rng = np.random.default_rng(seed)
    accepted, predicted = rng.integers(-2, 4, (60, 3)), rng.integers(-1, 4, 60)
    accepted[:, 0] = rng.integers(-1, 4, 60)
    confusion = np.zeros((5, 5), int)  # The last row and column are 'no class'.
    for guess, labels in zip(predicted, accepted, strict=True):
        confusion[guess if guess >= 0 and guess in labels else labels[0], guess] += 1
    hits = confusion.diagonal()
    expected = np.stack([hits, confusion.sum(0) - hits, confusion.sum(1) - hits], axis=1)[:4]
    assert (segmentation.single_label(predicted, accepted, 4) == expected).all()


def test_scores_of_counts_and_of_empty_denominators():
    scores = segmentation.scores(np.array([[6, 2, 4], [0, 0, 5], [0, 0, 0]]))
    assert {name: values.tolist() for name, values in scores.items()} == {
        "iou": [0.5, 0, 0],
        "precision": [0.75, 0, 0],
        "recall": [0.6, 0, 0],
    }
