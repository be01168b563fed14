"""Reading and writing the Parquet files of blocks and stripes."""

import math
from collections.abc import Sequence

import pyarrow as pa

from indexer.store.columns import BLOCK_COLUMNS, COLUMNS, STRIPE_COLUMNS, Rows, build_schema
from indexer.store.fields import Fields
from indexer.store.files import SEGMENT_DIRECTORY, STRIPE_DIRECTORY, FileWriter, StoredFile, read_parquet
from indexer.store.location import Location
from indexer.store.manifest import Manifest
from indexer.store.segment import Block, Stripe

_STRIPE_BYTES = 200_000  # what a one-row delete writes

_UNCOMPRESSED = {name for name, column in COLUMNS.items() if not column.is_compressible}
_REPETITIVE = {name for name, column in COLUMNS.items() if column.is_repetitive}


def write_block(writer: FileWriter, table: pa.Table) -> Block:
    """Write rows that have every declared column, and any metadata fields."""
    file = writer.write_parquet(SEGMENT_DIRECTORY, table.select(BLOCK_COLUMNS), _UNCOMPRESSED, _REPETITIVE)
    public = table.select([*STRIPE_COLUMNS, *(name for name in table.column_names if name not in COLUMNS)])
    stripe_rows = math.ceil(len(public) / math.ceil(public.nbytes / _STRIPE_BYTES))
    slices = [public.slice(start, stripe_rows) for start in range(0, len(public), stripe_rows)]
    return Block(file, tuple(Stripe(write_stripe_file(writer, rows), len(rows)) for rows in slices))


def write_stripe_file(writer: FileWriter, table: pa.Table) -> StoredFile:
    return writer.write_parquet(STRIPE_DIRECTORY, table, _UNCOMPRESSED, ())


def read_block(
    location: Location,
    file: StoredFile,
    names: Sequence[str],
    manifest: Manifest,
    dictionary: Sequence[str] = (),
) -> pa.Table:
    """Return columns of all of a block's rows, deleted ones included. Missing columns are computed."""
    table = read_parquet(location, file, names, dictionary)
    if table.num_columns < len(names):
        table = Rows(read_parquet(location, file), manifest).compute_missing_columns(names)
    return table.select(names)


def read_stripes(
    location: Location, stripes: Sequence[Stripe], names: Sequence[str], fields: Fields
) -> pa.Table:
    """Return public columns of the stripes' live rows."""
    schema = build_schema(names, fields)
    tables = [
        conform_table(read_parquet(location, stripe.file, names), schema) for stripe in stripes if stripe.file
    ]
    return pa.concat_tables(tables) if tables else schema.empty_table()


def conform_table(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Select and cast columns. A field is null in the files that were written before it was added."""
    if table.schema == schema:
        return table
    present = set(table.column_names)
    columns = [
        table[field.name].cast(field.type, safe=False)
        if field.name in present
        else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.table(columns, schema=schema)
