import indexer
from tests.cli.conftest import write_graphs
from tests.training.samples import generate_classified_graphs


def test_train_metric_reports_both_scores_and_the_version(cli, tmp_path):
    write_graphs(tmp_path / "graphs.jsonl", generate_classified_graphs(300))
    weights = ["--feature-weights", "1,1,0.5,0.5", "--structure-weight", 2]
    cli.run("add", tmp_path / "db", tmp_path / "graphs.jsonl", "--node-features", "x", *weights)
    [result] = cli.run_json("train-metric", tmp_path / "db")
    with indexer.connect(tmp_path / "db", feature_weights=[1, 1, 0.5, 0.5], structure_weight=2) as index:
        assert result["is_improved"] and result["version"] == index.info().version
    text = cli.run("train-metric", tmp_path / "db").stdout
    assert f"{result['precision_after']:.3f} before" in text and "the collection is unchanged" in text
    (tmp_path / "pairs.csv").write_text("query,id\ng0000,g0003\n")
    assert "found 2 graphs" in cli.run_failing(
        "train-metric", tmp_path / "db", "--judgements", tmp_path / "pairs.csv"
    )
