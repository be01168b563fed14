import io
import pickle
import zipfile

import openpyxl

from indexer.formats import Reject, read


def read_records(source):
    """Read as workers do: each part after a pickle round trip."""
    return [record for part in source.parts() for record in pickle.loads(pickle.dumps(part)).read()]


def list_outcomes(source):
    return [str(record) if isinstance(record, Reject) else record.id for record in read_records(source)]


def read_single_graph(path, **options):
    (graph,) = read(path, **options)
    return graph


def get_edge_set(graph):
    """The edges of a networkx graph, with nodes as text."""
    order = tuple if graph.is_directed() else sorted
    return {tuple(order(map(str, edge))) for edge in graph.edges()}


def build_workbook(sheets):
    workbook, buffer = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(buffer)
    return buffer.getvalue()


def build_zip(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()
