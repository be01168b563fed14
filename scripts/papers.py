"""The experiments of Escolano, Bonev and Lozano (2011) and of Lee and Duin (2008)."""

import argparse
import tempfile
import zipfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import indexer
from indexer.sklearn import Distances, learning_curves
from scripts.datasets import get_data_path, load_tudataset

IMAGE_DIRECTORY = Path(__file__).parent.parent / "docs" / "images"
TRAINING_SIZES = (3, 5, 10, 20, 40)
EIGENSPACE_METHODS, RESIZES = ("joeig", "umeyama", "caelli"), ("max", "min", "small")


def compare_gaussian_samples() -> None:
    """Print the divergences of two Gaussian samples in the plane, for increasing distances of their means."""
    rng = np.random.default_rng(0)
    print("| Points a side | Means apart | Henze-Penrose | kdp |\n|---|---|---|---|")
    for size, shift in product((25, 50, 200), (0, 2, 4)):
        pairs = rng.normal(size=(200, 2, size, 2)) + np.array([[[0, 0]], [[shift, 0]]])
        means = [
            np.mean([divergence(*pair) for pair in pairs])
            for divergence in (indexer.henze_penrose, indexer.kdp)
        ]
        print(f"| {size} | {shift} σ | {means[0]:.2f} | {means[1]:.2f} |")


def plot_recall_curves() -> None:
    with (
        tempfile.TemporaryDirectory() as directory,
        indexer.connect(directory, create=True, structure_only=True) as index,
    ):
        index.add(indexer.read(get_data_path("tu", "KIMIA99.zip")))
        results = dict(index.evaluate(["assignment", "signature", "henze-penrose", "kdp", "joeig"], sample=0))
        for method, scores in index.evaluate(["henze-penrose", "kdp"], sample=0, radius="optimal").items():
            results[f"{method}, optimal radius"] = scores
    figure, axes = plt.subplots(figsize=(6, 4.2), layout="constrained")
    print("| Method | Area | Mean average precision |\n|---|---|---|")
    for name, scores in results.items():
        axes.plot(scores.curve_ranks, scores.curve, "--" if "," in name else "-", label=name)
        print(f"| {name} | {scores.area} | {scores.mean_average_precision} |")
    axes.plot([0, 98], [0, 1], ":", color="grey", label="chance")
    axes.set(title="KIMIA99", xlabel="graphs retrieved", ylabel="average recall")
    axes.legend(frameon=False)
    figure.savefig(IMAGE_DIRECTORY / "recall.png", dpi=100)


def plot_optimal_radii() -> None:
    grid = nx.strong_product(nx.path_graph(15), nx.path_graph(15))
    protein = next(
        graph for graph in load_tudataset("PROTEINS") if 80 < len(graph) < 120 and nx.is_connected(graph)
    )
    figure, panels = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
    for axes, title, graph, positions in (
        (panels[0], "8-neighbour grid", grid, {node: node for node in grid}),
        (panels[1], "a protein of PROTEINS", protein, nx.kamada_kawai_layout(protein)),
    ):
        radii = indexer.saliency(graph).optimal_radii
        nx.draw_networkx_edges(graph, positions, ax=axes, edge_color="lightgrey")
        colours = {"node_color": radii, "cmap": plt.get_cmap("viridis", 6), "vmin": 0.5, "vmax": 6.5}
        nodes = nx.draw_networkx_nodes(graph, positions, ax=axes, node_size=45, **colours)
        axes.set(title=title, frame_on=False)
        print(f"{title}: nodes at optimal radius 1 to 6: {np.bincount(radii, minlength=7)[1:]}")
    figure.colorbar(nodes, label="optimal radius")
    figure.savefig(IMAGE_DIRECTORY / "saliency.png", dpi=100)


def load_labelled_datasets() -> Iterator[tuple[str, list, list, int]]:
    """Yield each set's name, graphs, classes and number of representatives."""
    mutag = load_tudataset("MUTAG")
    yield "MUTAG", mutag, [graph.graph["class"] for graph in mutag], 30
    with zipfile.ZipFile(get_data_path("shapes", "cmu-landmarks.zip")) as archive:
        names = [name for name in archive.namelist() if "/landmarks/" in name]
        frames = [indexer.from_points(np.loadtxt(archive.open(name))) for name in names]
    yield "CMU House and Hotel", frames, [name.split("/")[0] for name in names], 60
    views = list(indexer.read(get_data_path("shapes", "coil20-first5.zip")))
    yield "COIL-20, five objects", views, [graph.metadata["class"] for graph in views], 60


def plot_learning_curves() -> None:
    figure, panels = plt.subplots(3, 3, figsize=(11, 9), sharex=True, sharey="row", layout="constrained")
    print("| Set | Method | " + " | ".join(RESIZES) + " |\n|---|---|---|---|---|")
    for row, (name, graphs, classes, representatives) in zip(panels, load_labelled_datasets(), strict=True):
        for colour, method in enumerate(EIGENSPACE_METHODS):
            cells = []
            for axes, resize in zip(row, RESIZES, strict=True):
                distances = Distances(method, resize=resize, structure_only=True).fit_transform(graphs)
                errors = learning_curves(
                    distances, classes, TRAINING_SIZES, representatives=representatives
                ).errors
                for style, (classifier, rates) in zip(("-", "--", ":"), errors.items(), strict=True):
                    axes.plot(
                        TRAINING_SIZES,
                        rates.mean(axis=0),
                        f"C{colour}{style}",
                        label=f"{method}, {classifier}",
                    )
                axes.set_title(f"{name}: {resize}")
                cells.append(" / ".join(f"{rates[:, -1].mean():.2f}" for rates in errors.values()))
            print(f"| {name} | {method} | " + " | ".join(cells) + " |", flush=True)
    figure.supxlabel("training graphs for each class")
    figure.supylabel("error rate, mean of 50 repetitions")
    figure.legend(
        *panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    figure.savefig(IMAGE_DIRECTORY / "learning.png", dpi=90)


if __name__ == "__main__":
    IMAGE_DIRECTORY.mkdir(exist_ok=True)
    experiments = {
        "gaussians": compare_gaussian_samples,
        "recall": plot_recall_curves,
        "saliency": plot_optimal_radii,
        "learning": plot_learning_curves,
    }
    parser = argparse.ArgumentParser("scripts/experiments")
    parser.add_argument("names", nargs="*", choices=experiments, help="by default, all")
    for name in parser.parse_args().names or experiments:
        experiments[name]()
        print()
