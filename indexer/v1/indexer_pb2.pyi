import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Value(_message.Message):
    __slots__ = ("text", "integer", "number", "flag", "vector", "json")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    INTEGER_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    FLAG_FIELD_NUMBER: _ClassVar[int]
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    JSON_FIELD_NUMBER: _ClassVar[int]
    text: str
    integer: int
    number: float
    flag: bool
    vector: Vector
    json: str
    def __init__(self, text: _Optional[str] = ..., integer: _Optional[int] = ..., number: _Optional[float] = ..., flag: _Optional[bool] = ..., vector: _Optional[_Union[Vector, _Mapping]] = ..., json: _Optional[str] = ...) -> None: ...

class Vector(_message.Message):
    __slots__ = ("numbers",)
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    numbers: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, numbers: _Optional[_Iterable[float]] = ...) -> None: ...

class Node(_message.Message):
    __slots__ = ("id", "attributes")
    class AttributesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Value
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Value, _Mapping]] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    id: str
    attributes: _containers.MessageMap[str, Value]
    def __init__(self, id: _Optional[str] = ..., attributes: _Optional[_Mapping[str, Value]] = ...) -> None: ...

class Edge(_message.Message):
    __slots__ = ("source", "target", "attributes")
    class AttributesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Value
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Value, _Mapping]] = ...) -> None: ...
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    source: str
    target: str
    attributes: _containers.MessageMap[str, Value]
    def __init__(self, source: _Optional[str] = ..., target: _Optional[str] = ..., attributes: _Optional[_Mapping[str, Value]] = ...) -> None: ...

class Graph(_message.Message):
    __slots__ = ("id", "nodes", "edges", "metadata", "directed", "multigraph", "categorical", "positional_id", "origin", "packed", "smiles", "molfile", "empty")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Value
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Value, _Mapping]] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    DIRECTED_FIELD_NUMBER: _ClassVar[int]
    MULTIGRAPH_FIELD_NUMBER: _ClassVar[int]
    CATEGORICAL_FIELD_NUMBER: _ClassVar[int]
    POSITIONAL_ID_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    SMILES_FIELD_NUMBER: _ClassVar[int]
    MOLFILE_FIELD_NUMBER: _ClassVar[int]
    EMPTY_FIELD_NUMBER: _ClassVar[int]
    id: str
    nodes: _containers.RepeatedCompositeFieldContainer[Node]
    edges: _containers.RepeatedCompositeFieldContainer[Edge]
    metadata: _containers.MessageMap[str, Value]
    directed: bool
    multigraph: bool
    categorical: bool
    positional_id: bool
    origin: str
    packed: PackedGraph
    smiles: str
    molfile: str
    empty: bool
    def __init__(self, id: _Optional[str] = ..., nodes: _Optional[_Iterable[_Union[Node, _Mapping]]] = ..., edges: _Optional[_Iterable[_Union[Edge, _Mapping]]] = ..., metadata: _Optional[_Mapping[str, Value]] = ..., directed: _Optional[bool] = ..., multigraph: _Optional[bool] = ..., categorical: _Optional[bool] = ..., positional_id: _Optional[bool] = ..., origin: _Optional[str] = ..., packed: _Optional[_Union[PackedGraph, _Mapping]] = ..., smiles: _Optional[str] = ..., molfile: _Optional[str] = ..., empty: _Optional[bool] = ...) -> None: ...

class PackedGraph(_message.Message):
    __slots__ = ("node_count", "edges", "node_ids", "node_attributes", "edge_attributes", "metadata", "edge_keys")
    NODE_COUNT_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    NODE_IDS_FIELD_NUMBER: _ClassVar[int]
    NODE_ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    EDGE_ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    EDGE_KEYS_FIELD_NUMBER: _ClassVar[int]
    node_count: int
    edges: bytes
    node_ids: bytes
    node_attributes: bytes
    edge_attributes: bytes
    metadata: bytes
    edge_keys: bytes
    def __init__(self, node_count: _Optional[int] = ..., edges: _Optional[bytes] = ..., node_ids: _Optional[bytes] = ..., node_attributes: _Optional[bytes] = ..., edge_attributes: _Optional[bytes] = ..., metadata: _Optional[bytes] = ..., edge_keys: _Optional[bytes] = ...) -> None: ...

class Query(_message.Message):
    __slots__ = ("graph", "id", "smiles", "molfile")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    SMILES_FIELD_NUMBER: _ClassVar[int]
    MOLFILE_FIELD_NUMBER: _ClassVar[int]
    graph: Graph
    id: str
    smiles: str
    molfile: str
    def __init__(self, graph: _Optional[_Union[Graph, _Mapping]] = ..., id: _Optional[str] = ..., smiles: _Optional[str] = ..., molfile: _Optional[str] = ...) -> None: ...

class Reject(_message.Message):
    __slots__ = ("origin", "reason")
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    origin: str
    reason: str
    def __init__(self, origin: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...

class Record(_message.Message):
    __slots__ = ("graph", "reject")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    REJECT_FIELD_NUMBER: _ClassVar[int]
    graph: Graph
    reject: Reject
    def __init__(self, graph: _Optional[_Union[Graph, _Mapping]] = ..., reject: _Optional[_Union[Reject, _Mapping]] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("stage", "done", "total")
    STAGE_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    stage: str
    done: int
    total: int
    def __init__(self, stage: _Optional[str] = ..., done: _Optional[int] = ..., total: _Optional[int] = ...) -> None: ...

class Settings(_message.Message):
    __slots__ = ("node_label", "node_features", "edge_label", "edge_weight", "directed", "radii", "max_coverage", "structure_only", "retention_days", "structure_weight", "label_weight", "feature_weights")
    NODE_LABEL_FIELD_NUMBER: _ClassVar[int]
    NODE_FEATURES_FIELD_NUMBER: _ClassVar[int]
    EDGE_LABEL_FIELD_NUMBER: _ClassVar[int]
    EDGE_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    DIRECTED_FIELD_NUMBER: _ClassVar[int]
    RADII_FIELD_NUMBER: _ClassVar[int]
    MAX_COVERAGE_FIELD_NUMBER: _ClassVar[int]
    STRUCTURE_ONLY_FIELD_NUMBER: _ClassVar[int]
    RETENTION_DAYS_FIELD_NUMBER: _ClassVar[int]
    STRUCTURE_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    LABEL_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    FEATURE_WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    node_label: str
    node_features: str
    edge_label: str
    edge_weight: str
    directed: bool
    radii: _containers.RepeatedScalarFieldContainer[int]
    max_coverage: int
    structure_only: bool
    retention_days: int
    structure_weight: float
    label_weight: float
    feature_weights: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, node_label: _Optional[str] = ..., node_features: _Optional[str] = ..., edge_label: _Optional[str] = ..., edge_weight: _Optional[str] = ..., directed: _Optional[bool] = ..., radii: _Optional[_Iterable[int]] = ..., max_coverage: _Optional[int] = ..., structure_only: _Optional[bool] = ..., retention_days: _Optional[int] = ..., structure_weight: _Optional[float] = ..., label_weight: _Optional[float] = ..., feature_weights: _Optional[_Iterable[float]] = ...) -> None: ...

class CreateCollectionRequest(_message.Message):
    __slots__ = ("collection", "settings", "exist_ok")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    EXIST_OK_FIELD_NUMBER: _ClassVar[int]
    collection: str
    settings: Settings
    exist_ok: bool
    def __init__(self, collection: _Optional[str] = ..., settings: _Optional[_Union[Settings, _Mapping]] = ..., exist_ok: _Optional[bool] = ...) -> None: ...

class CreateCollectionResponse(_message.Message):
    __slots__ = ("collection",)
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    def __init__(self, collection: _Optional[str] = ...) -> None: ...

class ListCollectionsRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListCollectionsResponse(_message.Message):
    __slots__ = ("collections", "next_page_token")
    COLLECTIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    collections: _containers.RepeatedScalarFieldContainer[str]
    next_page_token: str
    def __init__(self, collections: _Optional[_Iterable[str]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class DropCollectionRequest(_message.Message):
    __slots__ = ("collection",)
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    def __init__(self, collection: _Optional[str] = ...) -> None: ...

class DropCollectionResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CopyCollectionRequest(_message.Message):
    __slots__ = ("collection", "version", "target")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    target: str
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., target: _Optional[str] = ...) -> None: ...

class CopyCollectionResponse(_message.Message):
    __slots__ = ("progress", "written")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    WRITTEN_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    written: Written
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., written: _Optional[_Union[Written, _Mapping]] = ...) -> None: ...

class InfoRequest(_message.Message):
    __slots__ = ("collection", "version")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...

class Field(_message.Message):
    __slots__ = ("name", "type")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: str
    def __init__(self, name: _Optional[str] = ..., type: _Optional[str] = ...) -> None: ...

class InfoResponse(_message.Message):
    __slots__ = ("collection", "version", "graphs", "files", "bytes", "format_version", "settings", "fields", "frame", "fitted_on")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    GRAPHS_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    FITTED_ON_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    graphs: int
    files: int
    bytes: int
    format_version: int
    settings: Settings
    fields: _containers.RepeatedCompositeFieldContainer[Field]
    frame: str
    fitted_on: int
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., graphs: _Optional[int] = ..., files: _Optional[int] = ..., bytes: _Optional[int] = ..., format_version: _Optional[int] = ..., settings: _Optional[_Union[Settings, _Mapping]] = ..., fields: _Optional[_Iterable[_Union[Field, _Mapping]]] = ..., frame: _Optional[str] = ..., fitted_on: _Optional[int] = ...) -> None: ...

class Written(_message.Message):
    __slots__ = ("version", "graphs", "added", "removed", "refitted", "set_aside")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    GRAPHS_FIELD_NUMBER: _ClassVar[int]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    REFITTED_FIELD_NUMBER: _ClassVar[int]
    SET_ASIDE_FIELD_NUMBER: _ClassVar[int]
    version: int
    graphs: int
    added: int
    removed: int
    refitted: bool
    set_aside: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, version: _Optional[int] = ..., graphs: _Optional[int] = ..., added: _Optional[int] = ..., removed: _Optional[int] = ..., refitted: _Optional[bool] = ..., set_aside: _Optional[_Iterable[str]] = ...) -> None: ...

class AddRequest(_message.Message):
    __slots__ = ("collection", "graphs", "upsert", "skip_bad", "request_id", "create")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    GRAPHS_FIELD_NUMBER: _ClassVar[int]
    UPSERT_FIELD_NUMBER: _ClassVar[int]
    SKIP_BAD_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    CREATE_FIELD_NUMBER: _ClassVar[int]
    collection: str
    graphs: _containers.RepeatedCompositeFieldContainer[Graph]
    upsert: bool
    skip_bad: bool
    request_id: str
    create: Settings
    def __init__(self, collection: _Optional[str] = ..., graphs: _Optional[_Iterable[_Union[Graph, _Mapping]]] = ..., upsert: _Optional[bool] = ..., skip_bad: _Optional[bool] = ..., request_id: _Optional[str] = ..., create: _Optional[_Union[Settings, _Mapping]] = ...) -> None: ...

class AddResponse(_message.Message):
    __slots__ = ("written", "rejects")
    WRITTEN_FIELD_NUMBER: _ClassVar[int]
    REJECTS_FIELD_NUMBER: _ClassVar[int]
    written: Written
    rejects: _containers.RepeatedCompositeFieldContainer[Reject]
    def __init__(self, written: _Optional[_Union[Written, _Mapping]] = ..., rejects: _Optional[_Iterable[_Union[Reject, _Mapping]]] = ...) -> None: ...

class IngestRequest(_message.Message):
    __slots__ = ("collection", "records", "upsert", "skip_bad", "request_id", "create", "commit")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    UPSERT_FIELD_NUMBER: _ClassVar[int]
    SKIP_BAD_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    CREATE_FIELD_NUMBER: _ClassVar[int]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    collection: str
    records: _containers.RepeatedCompositeFieldContainer[Record]
    upsert: bool
    skip_bad: bool
    request_id: str
    create: Settings
    commit: bool
    def __init__(self, collection: _Optional[str] = ..., records: _Optional[_Iterable[_Union[Record, _Mapping]]] = ..., upsert: _Optional[bool] = ..., skip_bad: _Optional[bool] = ..., request_id: _Optional[str] = ..., create: _Optional[_Union[Settings, _Mapping]] = ..., commit: _Optional[bool] = ...) -> None: ...

class IngestResponse(_message.Message):
    __slots__ = ("progress", "rejects", "written")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    REJECTS_FIELD_NUMBER: _ClassVar[int]
    WRITTEN_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    rejects: _containers.RepeatedCompositeFieldContainer[Reject]
    written: Written
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., rejects: _Optional[_Iterable[_Union[Reject, _Mapping]]] = ..., written: _Optional[_Union[Written, _Mapping]] = ...) -> None: ...

class MetadataUpdate(_message.Message):
    __slots__ = ("id", "metadata", "packed_metadata")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Value
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Value, _Mapping]] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    PACKED_METADATA_FIELD_NUMBER: _ClassVar[int]
    id: str
    metadata: _containers.MessageMap[str, Value]
    packed_metadata: bytes
    def __init__(self, id: _Optional[str] = ..., metadata: _Optional[_Mapping[str, Value]] = ..., packed_metadata: _Optional[bytes] = ...) -> None: ...

class UpdateMetadataRequest(_message.Message):
    __slots__ = ("collection", "updates", "request_id", "commit")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    UPDATES_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    collection: str
    updates: _containers.RepeatedCompositeFieldContainer[MetadataUpdate]
    request_id: str
    commit: bool
    def __init__(self, collection: _Optional[str] = ..., updates: _Optional[_Iterable[_Union[MetadataUpdate, _Mapping]]] = ..., request_id: _Optional[str] = ..., commit: _Optional[bool] = ...) -> None: ...

class UpdateMetadataResponse(_message.Message):
    __slots__ = ("progress", "written")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    WRITTEN_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    written: Written
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., written: _Optional[_Union[Written, _Mapping]] = ...) -> None: ...

class DeleteRequest(_message.Message):
    __slots__ = ("collection", "ids", "where", "request_id")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    ids: _containers.RepeatedScalarFieldContainer[str]
    where: str
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., ids: _Optional[_Iterable[str]] = ..., where: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class DeleteResponse(_message.Message):
    __slots__ = ("written",)
    WRITTEN_FIELD_NUMBER: _ClassVar[int]
    written: Written
    def __init__(self, written: _Optional[_Union[Written, _Mapping]] = ...) -> None: ...

class GetRequest(_message.Message):
    __slots__ = ("collection", "version", "ids", "where", "packed")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    ids: _containers.RepeatedScalarFieldContainer[str]
    where: str
    packed: bool
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., ids: _Optional[_Iterable[str]] = ..., where: _Optional[str] = ..., packed: _Optional[bool] = ...) -> None: ...

class GetResponse(_message.Message):
    __slots__ = ("graphs",)
    GRAPHS_FIELD_NUMBER: _ClassVar[int]
    graphs: _containers.RepeatedCompositeFieldContainer[Graph]
    def __init__(self, graphs: _Optional[_Iterable[_Union[Graph, _Mapping]]] = ...) -> None: ...

class ListRequest(_message.Message):
    __slots__ = ("collection", "version", "where", "page_size", "page_token", "packed")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    where: str
    page_size: int
    page_token: str
    packed: bool
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., where: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., packed: _Optional[bool] = ...) -> None: ...

class Entry(_message.Message):
    __slots__ = ("id", "nodes", "edges", "metadata", "packed_metadata")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Value
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Value, _Mapping]] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    PACKED_METADATA_FIELD_NUMBER: _ClassVar[int]
    id: str
    nodes: int
    edges: int
    metadata: _containers.MessageMap[str, Value]
    packed_metadata: bytes
    def __init__(self, id: _Optional[str] = ..., nodes: _Optional[int] = ..., edges: _Optional[int] = ..., metadata: _Optional[_Mapping[str, Value]] = ..., packed_metadata: _Optional[bytes] = ...) -> None: ...

class ListResponse(_message.Message):
    __slots__ = ("entries", "next_page_token")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[Entry]
    next_page_token: str
    def __init__(self, entries: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class SearchOptions(_message.Message):
    __slots__ = ("k", "method", "where", "exact", "max_distance", "resize", "radius", "contains", "offset")
    K_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    EXACT_FIELD_NUMBER: _ClassVar[int]
    MAX_DISTANCE_FIELD_NUMBER: _ClassVar[int]
    RESIZE_FIELD_NUMBER: _ClassVar[int]
    RADIUS_FIELD_NUMBER: _ClassVar[int]
    CONTAINS_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    k: int
    method: str
    where: str
    exact: bool
    max_distance: float
    resize: str
    radius: str
    contains: Pattern
    offset: int
    def __init__(self, k: _Optional[int] = ..., method: _Optional[str] = ..., where: _Optional[str] = ..., exact: _Optional[bool] = ..., max_distance: _Optional[float] = ..., resize: _Optional[str] = ..., radius: _Optional[str] = ..., contains: _Optional[_Union[Pattern, _Mapping]] = ..., offset: _Optional[int] = ...) -> None: ...

class Hit(_message.Message):
    __slots__ = ("id", "distance", "metadata", "packed_metadata", "lower_bound")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Value
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Value, _Mapping]] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    DISTANCE_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    PACKED_METADATA_FIELD_NUMBER: _ClassVar[int]
    LOWER_BOUND_FIELD_NUMBER: _ClassVar[int]
    id: str
    distance: float
    metadata: _containers.MessageMap[str, Value]
    packed_metadata: bytes
    lower_bound: float
    def __init__(self, id: _Optional[str] = ..., distance: _Optional[float] = ..., metadata: _Optional[_Mapping[str, Value]] = ..., packed_metadata: _Optional[bytes] = ..., lower_bound: _Optional[float] = ...) -> None: ...

class SearchRequest(_message.Message):
    __slots__ = ("collection", "version", "query", "options", "packed")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    query: Query
    options: SearchOptions
    packed: bool
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., query: _Optional[_Union[Query, _Mapping]] = ..., options: _Optional[_Union[SearchOptions, _Mapping]] = ..., packed: _Optional[bool] = ...) -> None: ...

class SearchResponse(_message.Message):
    __slots__ = ("hits", "undecided")
    HITS_FIELD_NUMBER: _ClassVar[int]
    UNDECIDED_FIELD_NUMBER: _ClassVar[int]
    hits: _containers.RepeatedCompositeFieldContainer[Hit]
    undecided: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, hits: _Optional[_Iterable[_Union[Hit, _Mapping]]] = ..., undecided: _Optional[_Iterable[str]] = ...) -> None: ...

class BatchSearchRequest(_message.Message):
    __slots__ = ("collection", "version", "queries", "options", "packed")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    queries: _containers.RepeatedCompositeFieldContainer[Query]
    options: SearchOptions
    packed: bool
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., queries: _Optional[_Iterable[_Union[Query, _Mapping]]] = ..., options: _Optional[_Union[SearchOptions, _Mapping]] = ..., packed: _Optional[bool] = ...) -> None: ...

class Result(_message.Message):
    __slots__ = ("query", "hits", "undecided")
    QUERY_FIELD_NUMBER: _ClassVar[int]
    HITS_FIELD_NUMBER: _ClassVar[int]
    UNDECIDED_FIELD_NUMBER: _ClassVar[int]
    query: int
    hits: _containers.RepeatedCompositeFieldContainer[Hit]
    undecided: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, query: _Optional[int] = ..., hits: _Optional[_Iterable[_Union[Hit, _Mapping]]] = ..., undecided: _Optional[_Iterable[str]] = ...) -> None: ...

class BatchSearchResponse(_message.Message):
    __slots__ = ("results",)
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[Result]
    def __init__(self, results: _Optional[_Iterable[_Union[Result, _Mapping]]] = ...) -> None: ...

class SearchExamplesRequest(_message.Message):
    __slots__ = ("collection", "version", "positive", "negative", "options", "packed")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    POSITIVE_FIELD_NUMBER: _ClassVar[int]
    NEGATIVE_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    positive: _containers.RepeatedCompositeFieldContainer[Query]
    negative: _containers.RepeatedCompositeFieldContainer[Query]
    options: SearchOptions
    packed: bool
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., positive: _Optional[_Iterable[_Union[Query, _Mapping]]] = ..., negative: _Optional[_Iterable[_Union[Query, _Mapping]]] = ..., options: _Optional[_Union[SearchOptions, _Mapping]] = ..., packed: _Optional[bool] = ...) -> None: ...

class SearchExamplesResponse(_message.Message):
    __slots__ = ("hits", "undecided")
    HITS_FIELD_NUMBER: _ClassVar[int]
    UNDECIDED_FIELD_NUMBER: _ClassVar[int]
    hits: _containers.RepeatedCompositeFieldContainer[Hit]
    undecided: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, hits: _Optional[_Iterable[_Union[Hit, _Mapping]]] = ..., undecided: _Optional[_Iterable[str]] = ...) -> None: ...

class CompareRequest(_message.Message):
    __slots__ = ("collection", "version", "a", "b", "options")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    a: Query
    b: Query
    options: SearchOptions
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., a: _Optional[_Union[Query, _Mapping]] = ..., b: _Optional[_Union[Query, _Mapping]] = ..., options: _Optional[_Union[SearchOptions, _Mapping]] = ...) -> None: ...

class CompareResponse(_message.Message):
    __slots__ = ("distance",)
    DISTANCE_FIELD_NUMBER: _ClassVar[int]
    distance: float
    def __init__(self, distance: _Optional[float] = ...) -> None: ...

class ExplainRequest(_message.Message):
    __slots__ = ("collection", "version", "query", "id", "packed", "method")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    query: Query
    id: str
    packed: bool
    method: str
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., query: _Optional[_Union[Query, _Mapping]] = ..., id: _Optional[str] = ..., packed: _Optional[bool] = ..., method: _Optional[str] = ...) -> None: ...

class Edit(_message.Message):
    __slots__ = ("kind", "query_nodes", "hit_nodes", "label")
    KIND_FIELD_NUMBER: _ClassVar[int]
    QUERY_NODES_FIELD_NUMBER: _ClassVar[int]
    HIT_NODES_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    kind: str
    query_nodes: _containers.RepeatedScalarFieldContainer[int]
    hit_nodes: _containers.RepeatedScalarFieldContainer[int]
    label: Value
    def __init__(self, kind: _Optional[str] = ..., query_nodes: _Optional[_Iterable[int]] = ..., hit_nodes: _Optional[_Iterable[int]] = ..., label: _Optional[_Union[Value, _Mapping]] = ...) -> None: ...

class ExplainResponse(_message.Message):
    __slots__ = ("query", "hit", "node_map", "edits", "lower_bound", "differences", "identical")
    QUERY_FIELD_NUMBER: _ClassVar[int]
    HIT_FIELD_NUMBER: _ClassVar[int]
    NODE_MAP_FIELD_NUMBER: _ClassVar[int]
    EDITS_FIELD_NUMBER: _ClassVar[int]
    LOWER_BOUND_FIELD_NUMBER: _ClassVar[int]
    DIFFERENCES_FIELD_NUMBER: _ClassVar[int]
    IDENTICAL_FIELD_NUMBER: _ClassVar[int]
    query: Graph
    hit: Graph
    node_map: _containers.RepeatedScalarFieldContainer[int]
    edits: _containers.RepeatedCompositeFieldContainer[Edit]
    lower_bound: int
    differences: _containers.RepeatedScalarFieldContainer[str]
    identical: bool
    def __init__(self, query: _Optional[_Union[Graph, _Mapping]] = ..., hit: _Optional[_Union[Graph, _Mapping]] = ..., node_map: _Optional[_Iterable[int]] = ..., edits: _Optional[_Iterable[_Union[Edit, _Mapping]]] = ..., lower_bound: _Optional[int] = ..., differences: _Optional[_Iterable[str]] = ..., identical: _Optional[bool] = ...) -> None: ...

class Pattern(_message.Message):
    __slots__ = ("graph", "id", "smiles", "molfile", "smarts", "merge_hydrogens")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    SMILES_FIELD_NUMBER: _ClassVar[int]
    MOLFILE_FIELD_NUMBER: _ClassVar[int]
    SMARTS_FIELD_NUMBER: _ClassVar[int]
    MERGE_HYDROGENS_FIELD_NUMBER: _ClassVar[int]
    graph: Graph
    id: str
    smiles: str
    molfile: str
    smarts: str
    merge_hydrogens: bool
    def __init__(self, graph: _Optional[_Union[Graph, _Mapping]] = ..., id: _Optional[str] = ..., smiles: _Optional[str] = ..., molfile: _Optional[str] = ..., smarts: _Optional[str] = ..., merge_hydrogens: _Optional[bool] = ...) -> None: ...

class Match(_message.Message):
    __slots__ = ("id", "metadata", "packed_metadata", "nodes", "images", "packed_node_map")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Value
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Value, _Mapping]] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    PACKED_METADATA_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    PACKED_NODE_MAP_FIELD_NUMBER: _ClassVar[int]
    id: str
    metadata: _containers.MessageMap[str, Value]
    packed_metadata: bytes
    nodes: _containers.RepeatedCompositeFieldContainer[Value]
    images: _containers.RepeatedCompositeFieldContainer[Value]
    packed_node_map: bytes
    def __init__(self, id: _Optional[str] = ..., metadata: _Optional[_Mapping[str, Value]] = ..., packed_metadata: _Optional[bytes] = ..., nodes: _Optional[_Iterable[_Union[Value, _Mapping]]] = ..., images: _Optional[_Iterable[_Union[Value, _Mapping]]] = ..., packed_node_map: _Optional[bytes] = ...) -> None: ...

class SearchSubgraphRequest(_message.Message):
    __slots__ = ("collection", "version", "pattern", "where", "limit", "use_chirality", "count_only", "include_node_maps", "packed", "induced")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    USE_CHIRALITY_FIELD_NUMBER: _ClassVar[int]
    COUNT_ONLY_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_NODE_MAPS_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    INDUCED_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    pattern: Pattern
    where: str
    limit: int
    use_chirality: bool
    count_only: bool
    include_node_maps: bool
    packed: bool
    induced: bool
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., pattern: _Optional[_Union[Pattern, _Mapping]] = ..., where: _Optional[str] = ..., limit: _Optional[int] = ..., use_chirality: _Optional[bool] = ..., count_only: _Optional[bool] = ..., include_node_maps: _Optional[bool] = ..., packed: _Optional[bool] = ..., induced: _Optional[bool] = ...) -> None: ...

class SearchSubgraphResponse(_message.Message):
    __slots__ = ("count", "matches")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    count: int
    matches: _containers.RepeatedCompositeFieldContainer[Match]
    def __init__(self, count: _Optional[int] = ..., matches: _Optional[_Iterable[_Union[Match, _Mapping]]] = ...) -> None: ...

class SearchSupergraphRequest(_message.Message):
    __slots__ = ("collection", "version", "query", "where", "limit", "use_chirality", "count_only", "include_node_maps", "packed")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    USE_CHIRALITY_FIELD_NUMBER: _ClassVar[int]
    COUNT_ONLY_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_NODE_MAPS_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    query: Query
    where: str
    limit: int
    use_chirality: bool
    count_only: bool
    include_node_maps: bool
    packed: bool
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., query: _Optional[_Union[Query, _Mapping]] = ..., where: _Optional[str] = ..., limit: _Optional[int] = ..., use_chirality: _Optional[bool] = ..., count_only: _Optional[bool] = ..., include_node_maps: _Optional[bool] = ..., packed: _Optional[bool] = ...) -> None: ...

class SearchSupergraphResponse(_message.Message):
    __slots__ = ("count", "matches")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    count: int
    matches: _containers.RepeatedCompositeFieldContainer[Match]
    def __init__(self, count: _Optional[int] = ..., matches: _Optional[_Iterable[_Union[Match, _Mapping]]] = ...) -> None: ...

class Judgement(_message.Message):
    __slots__ = ("query", "relevant")
    QUERY_FIELD_NUMBER: _ClassVar[int]
    RELEVANT_FIELD_NUMBER: _ClassVar[int]
    query: str
    relevant: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, query: _Optional[str] = ..., relevant: _Optional[_Iterable[str]] = ...) -> None: ...

class EvaluateRequest(_message.Message):
    __slots__ = ("collection", "version", "methods", "options", "by", "sample", "queries", "judgements", "query_where", "scan_sample")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    METHODS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    JUDGEMENTS_FIELD_NUMBER: _ClassVar[int]
    QUERY_WHERE_FIELD_NUMBER: _ClassVar[int]
    SCAN_SAMPLE_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    methods: _containers.RepeatedScalarFieldContainer[str]
    options: SearchOptions
    by: str
    sample: int
    queries: _containers.RepeatedCompositeFieldContainer[Graph]
    judgements: _containers.RepeatedCompositeFieldContainer[Judgement]
    query_where: str
    scan_sample: int
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., methods: _Optional[_Iterable[str]] = ..., options: _Optional[_Union[SearchOptions, _Mapping]] = ..., by: _Optional[str] = ..., sample: _Optional[int] = ..., queries: _Optional[_Iterable[_Union[Graph, _Mapping]]] = ..., judgements: _Optional[_Iterable[_Union[Judgement, _Mapping]]] = ..., query_where: _Optional[str] = ..., scan_sample: _Optional[int] = ...) -> None: ...

class Estimate(_message.Message):
    __slots__ = ("mean", "low", "high")
    MEAN_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    mean: float
    low: float
    high: float
    def __init__(self, mean: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...

class QueryScores(_message.Message):
    __slots__ = ("id", "category", "recall", "precision", "average_precision", "area", "recall_at_k", "reciprocal_rank")
    ID_FIELD_NUMBER: _ClassVar[int]
    CATEGORY_FIELD_NUMBER: _ClassVar[int]
    RECALL_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    AVERAGE_PRECISION_FIELD_NUMBER: _ClassVar[int]
    AREA_FIELD_NUMBER: _ClassVar[int]
    RECALL_AT_K_FIELD_NUMBER: _ClassVar[int]
    RECIPROCAL_RANK_FIELD_NUMBER: _ClassVar[int]
    id: str
    category: str
    recall: float
    precision: float
    average_precision: float
    area: float
    recall_at_k: float
    reciprocal_rank: float
    def __init__(self, id: _Optional[str] = ..., category: _Optional[str] = ..., recall: _Optional[float] = ..., precision: _Optional[float] = ..., average_precision: _Optional[float] = ..., area: _Optional[float] = ..., recall_at_k: _Optional[float] = ..., reciprocal_rank: _Optional[float] = ...) -> None: ...

class Scores(_message.Message):
    __slots__ = ("method", "k", "recall", "precision", "mean_average_precision", "area", "milliseconds", "curve_ranks", "curve", "recall_at_k", "mean_reciprocal_rank")
    METHOD_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    RECALL_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    MEAN_AVERAGE_PRECISION_FIELD_NUMBER: _ClassVar[int]
    AREA_FIELD_NUMBER: _ClassVar[int]
    MILLISECONDS_FIELD_NUMBER: _ClassVar[int]
    CURVE_RANKS_FIELD_NUMBER: _ClassVar[int]
    CURVE_FIELD_NUMBER: _ClassVar[int]
    RECALL_AT_K_FIELD_NUMBER: _ClassVar[int]
    MEAN_RECIPROCAL_RANK_FIELD_NUMBER: _ClassVar[int]
    method: str
    k: int
    recall: Estimate
    precision: Estimate
    mean_average_precision: Estimate
    area: Estimate
    milliseconds: float
    curve_ranks: _containers.RepeatedScalarFieldContainer[int]
    curve: _containers.RepeatedScalarFieldContainer[float]
    recall_at_k: Estimate
    mean_reciprocal_rank: Estimate
    def __init__(self, method: _Optional[str] = ..., k: _Optional[int] = ..., recall: _Optional[_Union[Estimate, _Mapping]] = ..., precision: _Optional[_Union[Estimate, _Mapping]] = ..., mean_average_precision: _Optional[_Union[Estimate, _Mapping]] = ..., area: _Optional[_Union[Estimate, _Mapping]] = ..., milliseconds: _Optional[float] = ..., curve_ranks: _Optional[_Iterable[int]] = ..., curve: _Optional[_Iterable[float]] = ..., recall_at_k: _Optional[_Union[Estimate, _Mapping]] = ..., mean_reciprocal_rank: _Optional[_Union[Estimate, _Mapping]] = ...) -> None: ...

class EvaluateResponse(_message.Message):
    __slots__ = ("progress", "scores", "queries")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    scores: Scores
    queries: _containers.RepeatedCompositeFieldContainer[QueryScores]
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., scores: _Optional[_Union[Scores, _Mapping]] = ..., queries: _Optional[_Iterable[_Union[QueryScores, _Mapping]]] = ...) -> None: ...

class DuplicatesRequest(_message.Message):
    __slots__ = ("collection", "version", "max_edits", "against_records", "records", "ignore")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    MAX_EDITS_FIELD_NUMBER: _ClassVar[int]
    AGAINST_RECORDS_FIELD_NUMBER: _ClassVar[int]
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    IGNORE_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    max_edits: int
    against_records: bool
    records: _containers.RepeatedCompositeFieldContainer[Record]
    ignore: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., max_edits: _Optional[int] = ..., against_records: _Optional[bool] = ..., records: _Optional[_Iterable[_Union[Record, _Mapping]]] = ..., ignore: _Optional[_Iterable[str]] = ...) -> None: ...

class Group(_message.Message):
    __slots__ = ("ids", "others", "identical", "edits", "differences")
    IDS_FIELD_NUMBER: _ClassVar[int]
    OTHERS_FIELD_NUMBER: _ClassVar[int]
    IDENTICAL_FIELD_NUMBER: _ClassVar[int]
    EDITS_FIELD_NUMBER: _ClassVar[int]
    DIFFERENCES_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    others: _containers.RepeatedScalarFieldContainer[str]
    identical: bool
    edits: int
    differences: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, ids: _Optional[_Iterable[str]] = ..., others: _Optional[_Iterable[str]] = ..., identical: _Optional[bool] = ..., edits: _Optional[int] = ..., differences: _Optional[_Iterable[str]] = ...) -> None: ...

class DuplicatesResponse(_message.Message):
    __slots__ = ("progress", "groups")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    groups: _containers.RepeatedCompositeFieldContainer[Group]
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., groups: _Optional[_Iterable[_Union[Group, _Mapping]]] = ...) -> None: ...

class ClusterRequest(_message.Message):
    __slots__ = ("collection", "version", "options")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    options: SearchOptions
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., options: _Optional[_Union[SearchOptions, _Mapping]] = ...) -> None: ...

class ClusterMember(_message.Message):
    __slots__ = ("id", "cluster", "is_representative")
    ID_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    IS_REPRESENTATIVE_FIELD_NUMBER: _ClassVar[int]
    id: str
    cluster: int
    is_representative: bool
    def __init__(self, id: _Optional[str] = ..., cluster: _Optional[int] = ..., is_representative: _Optional[bool] = ...) -> None: ...

class ClusterResponse(_message.Message):
    __slots__ = ("progress", "max_distance", "rows")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    MAX_DISTANCE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    max_distance: float
    rows: _containers.RepeatedCompositeFieldContainer[ClusterMember]
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., max_distance: _Optional[float] = ..., rows: _Optional[_Iterable[_Union[ClusterMember, _Mapping]]] = ...) -> None: ...

class SplitRequest(_message.Message):
    __slots__ = ("collection", "version", "options", "test_fraction", "seed")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    TEST_FRACTION_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    options: SearchOptions
    test_fraction: float
    seed: int
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., options: _Optional[_Union[SearchOptions, _Mapping]] = ..., test_fraction: _Optional[float] = ..., seed: _Optional[int] = ...) -> None: ...

class SplitMember(_message.Message):
    __slots__ = ("id", "split")
    ID_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FIELD_NUMBER: _ClassVar[int]
    id: str
    split: str
    def __init__(self, id: _Optional[str] = ..., split: _Optional[str] = ...) -> None: ...

class SplitResponse(_message.Message):
    __slots__ = ("progress", "max_distance", "rows")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    MAX_DISTANCE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    max_distance: float
    rows: _containers.RepeatedCompositeFieldContainer[SplitMember]
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., max_distance: _Optional[float] = ..., rows: _Optional[_Iterable[_Union[SplitMember, _Mapping]]] = ...) -> None: ...

class SelectDiverseRequest(_message.Message):
    __slots__ = ("collection", "version", "options", "count", "seed")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    options: SearchOptions
    count: int
    seed: int
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., options: _Optional[_Union[SearchOptions, _Mapping]] = ..., count: _Optional[int] = ..., seed: _Optional[int] = ...) -> None: ...

class Pick(_message.Message):
    __slots__ = ("id", "pick_rank", "pick_distance")
    ID_FIELD_NUMBER: _ClassVar[int]
    PICK_RANK_FIELD_NUMBER: _ClassVar[int]
    PICK_DISTANCE_FIELD_NUMBER: _ClassVar[int]
    id: str
    pick_rank: int
    pick_distance: float
    def __init__(self, id: _Optional[str] = ..., pick_rank: _Optional[int] = ..., pick_distance: _Optional[float] = ...) -> None: ...

class SelectDiverseResponse(_message.Message):
    __slots__ = ("progress", "rows")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    rows: _containers.RepeatedCompositeFieldContainer[Pick]
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., rows: _Optional[_Iterable[_Union[Pick, _Mapping]]] = ...) -> None: ...

class SqlRequest(_message.Message):
    __slots__ = ("collection", "version", "query", "plain_rows")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    PLAIN_ROWS_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    query: str
    plain_rows: bool
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., query: _Optional[str] = ..., plain_rows: _Optional[bool] = ...) -> None: ...

class Row(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedCompositeFieldContainer[Value]
    def __init__(self, values: _Optional[_Iterable[_Union[Value, _Mapping]]] = ...) -> None: ...

class SqlResponse(_message.Message):
    __slots__ = ("arrow", "columns", "rows")
    ARROW_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    arrow: bytes
    columns: _containers.RepeatedCompositeFieldContainer[Field]
    rows: _containers.RepeatedCompositeFieldContainer[Row]
    def __init__(self, arrow: _Optional[bytes] = ..., columns: _Optional[_Iterable[_Union[Field, _Mapping]]] = ..., rows: _Optional[_Iterable[_Union[Row, _Mapping]]] = ...) -> None: ...

class HistoryRequest(_message.Message):
    __slots__ = ("collection", "limit")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    collection: str
    limit: int
    def __init__(self, collection: _Optional[str] = ..., limit: _Optional[int] = ...) -> None: ...

class Commit(_message.Message):
    __slots__ = ("version", "time", "operation", "added", "removed", "graphs")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    GRAPHS_FIELD_NUMBER: _ClassVar[int]
    version: int
    time: _timestamp_pb2.Timestamp
    operation: str
    added: int
    removed: int
    graphs: int
    def __init__(self, version: _Optional[int] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., operation: _Optional[str] = ..., added: _Optional[int] = ..., removed: _Optional[int] = ..., graphs: _Optional[int] = ...) -> None: ...

class HistoryResponse(_message.Message):
    __slots__ = ("commits",)
    COMMITS_FIELD_NUMBER: _ClassVar[int]
    commits: _containers.RepeatedCompositeFieldContainer[Commit]
    def __init__(self, commits: _Optional[_Iterable[_Union[Commit, _Mapping]]] = ...) -> None: ...

class RestoreRequest(_message.Message):
    __slots__ = ("collection", "version", "request_id")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., request_id: _Optional[str] = ...) -> None: ...

class RestoreResponse(_message.Message):
    __slots__ = ("written",)
    WRITTEN_FIELD_NUMBER: _ClassVar[int]
    written: Written
    def __init__(self, written: _Optional[_Union[Written, _Mapping]] = ...) -> None: ...

class RefitRequest(_message.Message):
    __slots__ = ("collection",)
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    def __init__(self, collection: _Optional[str] = ...) -> None: ...

class RefitResponse(_message.Message):
    __slots__ = ("progress", "written")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    WRITTEN_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    written: Written
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., written: _Optional[_Union[Written, _Mapping]] = ...) -> None: ...

class TrainMetricRequest(_message.Message):
    __slots__ = ("collection", "by", "judgements")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    JUDGEMENTS_FIELD_NUMBER: _ClassVar[int]
    collection: str
    by: str
    judgements: _containers.RepeatedCompositeFieldContainer[Judgement]
    def __init__(self, collection: _Optional[str] = ..., by: _Optional[str] = ..., judgements: _Optional[_Iterable[_Union[Judgement, _Mapping]]] = ...) -> None: ...

class TrainingResult(_message.Message):
    __slots__ = ("precision_before", "precision_after", "is_improved", "training_graphs", "holdout_queries", "version")
    PRECISION_BEFORE_FIELD_NUMBER: _ClassVar[int]
    PRECISION_AFTER_FIELD_NUMBER: _ClassVar[int]
    IS_IMPROVED_FIELD_NUMBER: _ClassVar[int]
    TRAINING_GRAPHS_FIELD_NUMBER: _ClassVar[int]
    HOLDOUT_QUERIES_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    precision_before: float
    precision_after: float
    is_improved: bool
    training_graphs: int
    holdout_queries: int
    version: int
    def __init__(self, precision_before: _Optional[float] = ..., precision_after: _Optional[float] = ..., is_improved: _Optional[bool] = ..., training_graphs: _Optional[int] = ..., holdout_queries: _Optional[int] = ..., version: _Optional[int] = ...) -> None: ...

class TrainMetricResponse(_message.Message):
    __slots__ = ("progress", "result")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    result: TrainingResult
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., result: _Optional[_Union[TrainingResult, _Mapping]] = ...) -> None: ...

class CompactRequest(_message.Message):
    __slots__ = ("collection", "forget")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    FORGET_FIELD_NUMBER: _ClassVar[int]
    collection: str
    forget: bool
    def __init__(self, collection: _Optional[str] = ..., forget: _Optional[bool] = ...) -> None: ...

class CompactResponse(_message.Message):
    __slots__ = ("progress", "written")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    WRITTEN_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    written: Written
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., written: _Optional[_Union[Written, _Mapping]] = ...) -> None: ...

class SetRetentionRequest(_message.Message):
    __slots__ = ("collection", "days")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    DAYS_FIELD_NUMBER: _ClassVar[int]
    collection: str
    days: int
    def __init__(self, collection: _Optional[str] = ..., days: _Optional[int] = ...) -> None: ...

class SetRetentionResponse(_message.Message):
    __slots__ = ("written",)
    WRITTEN_FIELD_NUMBER: _ClassVar[int]
    written: Written
    def __init__(self, written: _Optional[_Union[Written, _Mapping]] = ...) -> None: ...

class MigrateRequest(_message.Message):
    __slots__ = ("collection",)
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    def __init__(self, collection: _Optional[str] = ...) -> None: ...

class MigrateResponse(_message.Message):
    __slots__ = ("progress", "written")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    WRITTEN_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    written: Written
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., written: _Optional[_Union[Written, _Mapping]] = ...) -> None: ...

class VerifyRequest(_message.Message):
    __slots__ = ("collection", "version")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...

class VerifyResponse(_message.Message):
    __slots__ = ("progress", "problems")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    problems: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., problems: _Optional[_Iterable[str]] = ...) -> None: ...
