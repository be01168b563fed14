"""Text formatting for both the terminal and HTML reports."""

import datetime
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from indexer.evaluation.results import Evaluation
    from indexer.query.results import Edit, Explanation

# Control codes, line separators, bidirectional overrides, and code points that UTF-8 or XML forbid.
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MAX_VECTOR_ITEMS = 8


def escape_control_characters(text: str) -> str:
    """Replace the characters that a terminal would interpret by Python's escape sequences."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)


def format_value(value: Any) -> str:
    """Return the text of a table cell. Floats are rounded and long vectors truncated, but not strings."""
    match value.tolist() if hasattr(value, "tolist") else value:
        case None:
            return ""
        case float() as number:
            return f"{number:.4f}" if number == 0 or 0.01 <= abs(number) < 1e15 else f"{number:.3e}"
        case datetime.datetime() as time:
            return time.isoformat(" ", "seconds")
        case [float(), *_] as numbers if len(numbers) > _MAX_VECTOR_ITEMS:
            return f"{format_value(numbers[:3])}, … ({len(numbers):,} in all)"
        case [*items]:
            return ", ".join(map(format_value, items))
    return escape_control_characters(str(value))


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def format_count(count: int, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or f'{noun}s'}"


def format_field_types(fields: dict[str, str]) -> str:
    return ", ".join(f"{name} ({arrow_type})" for name, arrow_type in fields.items())


def describe_differences(explanation: Explanation) -> str:
    """Return a sentence that names what differs besides the edits."""
    if explanation.identical:
        return "No edits: the graphs are identical."
    if not (explanation.edits or explanation.differences):  # Only subgraph-edit leaves both empty.
        return "No edits: the hit contains the query."
    prefix = "The graphs also differ" if explanation.edits else "No edits, but the graphs differ"
    return f"{prefix} in: {', '.join(explanation.differences)}."


def describe_edit(edit: Edit) -> str:
    """Describe an edit. An insertion uses the hit's node ids, and any other edit the query's."""
    nodes = " – ".join(map(str, edit.query_nodes or edit.hit_nodes))
    label = "" if edit.label is None or edit.kind.startswith("delete") else f" as {edit.label}"
    return f"{edit.kind.replace('_', ' ')} {nodes}{' of the hit' * (not edit.query_nodes)}{label}"


def format_score_rows(evaluation: Evaluation) -> list[dict[str, Any]]:
    """Return a row for each method, without the scores that could not be measured."""
    rows = (
        {
            "method": method,
            f"precision@{scores.k}": scores.precision,
            f"recall@{scores.k}": scores.recall_at_k,
            "mean recip. rank": scores.mean_reciprocal_rank,
            "mean avg. precision": scores.mean_average_precision,
            "recall curve area": scores.area,
            "shortlist recall": scores.recall,
            "query time": f"{scores.milliseconds:.1f} ms",
        }
        for method, scores in evaluation.items()
    )
    return [{name: str(cell) for name, cell in row.items() if cell is not None} for row in rows]


def format_score_notes(evaluation: Evaluation) -> list[str]:
    scores = next(iter(evaluation.values()))
    notes = [
        f"Means of {format_count(len(scores.queries), 'query', 'queries')}, with 95% intervals.",
        f"Shortlist recall is the fraction of the exact {scores.k} hits that the fast search finds.",
    ]
    if (scan_count := sum(query.recall is not None for query in scores.queries)) < len(scores.queries):
        notes.append(
            f"It, average precision and the recall curve use the {scan_count:,} queries ranked in full."
        )
    if scores.precision is None:
        notes.append(
            "There is no precision, as no query has a relevant graph: provide classes or judgements."
        )
    return notes
