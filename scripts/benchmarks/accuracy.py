"""10-fold SVM accuracy. Within each training fold, 3 folds choose C and one of three kernels."""

from itertools import product

import networkx as nx
import numpy as np
from sklearn.metrics import euclidean_distances
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.svm import SVC

from indexer.sklearn import Distances, Signatures
from scripts.benchmarks import peers
from scripts.benchmarks.timing import print_row
from scripts.datasets import load_tudataset


def cross_validate_kernels(kernels: list[np.ndarray], classes: np.ndarray) -> str:
    scores = []
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(classes, classes):
        inner_folds, candidates = (
            StratifiedKFold(3, shuffle=True, random_state=0),
            list(product(kernels, (1, 10, 100))),
        )
        estimates = [
            cross_val_score(
                SVC(kernel="precomputed", C=c), kernel[np.ix_(train, train)], classes[train], cv=inner_folds
            ).mean()
            for kernel, c in candidates
        ]
        kernel, c = candidates[np.argmax(estimates)]
        model = SVC(kernel="precomputed", C=c).fit(kernel[np.ix_(train, train)], classes[train])
        scores.append(100 * model.score(kernel[np.ix_(test, train)], classes[test]))
    return f"{np.mean(scores):.1f} ± {np.std(scores):.1f}"


def main() -> None:
    for name in ("MUTAG", "PROTEINS", "NCI1", "IMDB-BINARY"):
        graphs = load_tudataset(name)
        classes, has_labels = np.array([graph.graph["class"] for graph in graphs]), name != "IMDB-BINARY"
        label = "label" if has_labels else None
        assignment_distances = Distances(node_label=label).fit_transform(graphs)
        signature_distances = euclidean_distances(
            Signatures(node_label=label).fit_transform(graphs), squared=True
        )
        accuracies = [
            cross_validate_kernels(
                [np.exp(-gamma * distances / np.median(distances)) for gamma in (1, 3, 9)], classes
            )
            for distances in (assignment_distances, signature_distances)
        ]
        for graph in graphs if not has_labels else ():
            nx.set_node_attributes(graph, dict(graph.degree), "label")
        peer_kernels = [
            peers.fit_wl_kernel(graphs, depth).transform(peers.convert_to_grakel(graphs))
            for depth in (1, 3, 5)
        ]
        print_row(name, *accuracies, cross_validate_kernels(peer_kernels, classes))
