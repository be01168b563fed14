import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import indexer
from indexer.errors import InvalidInput
from indexer.query.methods import METHODS
from indexer.sklearn import Distances, Signatures, learning_curves
from tests.samples import generate_mixed_graphs
from tests.training.samples import generate_classified_graphs

GRAPHS = list(generate_mixed_graphs(60).values())
CLASSES = [graph.graph["class"] for graph in GRAPHS]


def test_signatures_classify_in_a_pipeline():
    pipeline = make_pipeline(Signatures(), SVC())
    assert cross_val_score(pipeline, GRAPHS, CLASSES, cv=3).mean() > 0.8


def test_grid_search_selects_a_method():
    pipeline = make_pipeline(Distances(), KNeighborsClassifier(3, metric="precomputed"))
    search = GridSearchCV(pipeline, {"distances__method": ["assignment", "joeig"]}, cv=3, error_score="raise")
    assert search.fit(GRAPHS, CLASSES).best_score_ > 0.85


@pytest.mark.parametrize("method", METHODS)
def test_small_sample_uses_the_built_in_frame(method):
    matrix = Distances(method, node_label="element").fit(GRAPHS[:2]).transform(GRAPHS[2:5])
    expected = [
        [indexer.distance(a, b, method, node_label="element") for b in GRAPHS[:2]] for a in GRAPHS[2:5]
    ]
    assert matrix == pytest.approx(np.array(expected))


@pytest.mark.parametrize(
    "transformer", [Signatures(node_label="element"), Distances("edit", representatives=7)]
)
def test_transformer_supports_clone_and_pickle(transformer):
    with pytest.raises(NotFittedError):
        transformer.transform(GRAPHS)
    fitted = clone(transformer).fit(GRAPHS)
    features = fitted.transform(GRAPHS[:5])
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).transform(GRAPHS[:5]), features)
    assert np.array_equal(clone(fitted).fit_transform(GRAPHS)[:5], features)
    assert len(fitted.get_feature_names_out()) == features.shape[1]


def test_learning_curves_are_low_for_real_classes_and_at_chance_for_shuffled_ones():
    distances, options = Distances().fit_transform(GRAPHS), {"representatives": 8, "repetitions": 5}
    real = learning_curves(distances, CLASSES, [2, 8], **options)
    shuffled = learning_curves(distances, np.random.default_rng(0).permutation(CLASSES), [2, 8], **options)
    for name in ("nearest mean", "linear", "quadratic"):
        assert real.errors[name].shape == (5, 2)
        assert real.errors[name][:, 1].mean() < 0.3 < 0.55 < shuffled.errors[name].mean()
    with pytest.raises(InvalidInput, match="below 15"):
        learning_curves(distances, CLASSES, [20])


def test_train_metric_uses_the_classes():
    graphs, queries = (
        list(generate_classified_graphs(count, seed).values()) for count, seed in ((300, 0), (60, 1))
    )
    classes, query_classes = ([f"c{graph.graph['class']}" for graph in part] for part in (graphs, queries))
    accuracies = []
    for train_metric in False, True:
        distances = Distances(node_features="x", train_metric=train_metric)
        pipeline = make_pipeline(distances, KNeighborsClassifier(1, metric="precomputed"))
        accuracies.append(pipeline.fit(graphs, classes).score(queries, query_classes))
    assert distances.training_scores_.is_improved and accuracies[1] > max(accuracies[0] + 0.1, 0.9)
    with pytest.raises(InvalidInput, match="needs y"):
        Signatures(train_metric=True).fit(graphs)
    with pytest.raises(InvalidInput, match="one class for each of the 300 graphs"):
        Signatures(train_metric=True).fit(graphs, query_classes)
