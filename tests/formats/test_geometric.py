"""PyTorch Geometric's own objects. They are skipped without PyTorch, which is too large for CI."""

import pytest

from indexer.errors import InvalidInput
from indexer.formats import as_graph, as_source

torch = pytest.importorskip("torch")
geometric = pytest.importorskip("torch_geometric")
Data, transforms = geometric.data.Data, geometric.transforms


def build_data():
    edge_index, edge_weight = torch.tensor([[0, 1], [1, 2]]), torch.tensor([0.5, 2])
    return Data(torch.eye(3, requires_grad=True), edge_index, y=torch.tensor([4]), edge_weight=edge_weight)


@pytest.mark.parametrize("layout", [None, torch.sparse_coo, torch.sparse_csr, "dense"])
def test_edges_are_the_same_in_every_layout(layout):
    data = build_data()
    if layout == "dense":
        data = Data(
            data.x, y=data.y, adj=geometric.utils.to_dense_adj(data.edge_index, edge_attr=data.edge_weight)[0]
        )
    elif layout is not None:
        data = transforms.ToSparseTensor(layout=layout)(data)
    graph = as_graph(data)
    assert list(graph.to_networkx().edges(data="edge_weight")) == [(0, 1, 0.5), (1, 2, 2)]
    assert (graph.directed, graph.metadata, graph.node_attributes["x"][0]) == (True, {"class": 4}, [1, 0, 0])


def test_a_mesh_has_the_edges_that_face_to_edge_gives():
    mesh = Data(pos=torch.eye(4), face=torch.tensor([[0, 1], [1, 2], [2, 3]]))
    assert as_graph(mesh).edges.tolist() == as_graph(transforms.FaceToEdge()(mesh)).edges.tolist()


def test_a_dataset_is_a_collection():
    (graph,) = as_source(geometric.datasets.KarateClub())
    assert (graph.node_count, len(graph.edges), graph.directed) == (34, 78, False)


def test_batches_and_heterogeneous_graphs_are_refused():
    batch = geometric.data.Batch.from_data_list([build_data()] * 2)
    for data, remedy in ((batch, "to_data_list"), (build_data().to_heterogeneous(), "to_homogeneous")):
        with pytest.raises(InvalidInput, match=remedy):
            list(as_source(data))
