"""XML as elements without namespaces. No entity is expanded, and no document type is fetched."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain, islice
from operator import attrgetter, indexOf
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from indexer.errors import InvalidInput
from indexer.formats.build import ElementError
from indexer.formats.files import BLOCK_BYTES, File, check_record_size
from indexer.formats.graph_files.tokens import check_depth
from indexer.formats.source import Record, Reject, parse_record
from indexer.graph.graph import Graph

_PARSE_BYTES = 1 << 15

type ValueParser = Callable[[str], Any]


class MarkupError(ValueError):
    """An error in `element`."""

    def __init__(self, message: str, element: Element) -> None:
        super().__init__(message)
        self.element = element


class _DocumentParser:
    """Builds the tree in C, and detaches each top-level `graph` once it is complete."""

    def __init__(self, file: File) -> None:
        self._file = file
        builder = TreeBuilder()
        self._container = builder.start("", {})
        self._expat = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
        parser.CharacterDataHandler = builder.data
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._reject_entity
        parser.specified_attributes = True  # a document type's defaults would multiply as entities do
        self.header = Element("")
        """The root element with its completed children other than graphs."""

    def parse_graphs(self) -> Iterator[Element]:
        if self._file.size > BLOCK_BYTES and not self._file.encoding:
            _check_graph_sizes(self._file)
        pending_bytes = 0
        for block in _read_blocks(self._file):
            check_record_size(pending_bytes := pending_bytes + len(block))
            self._parse_block(block, is_final=False)
            for graph in self._detach_children(stop=-1):
                pending_bytes = 0
                yield graph
        self._parse_block(b"", is_final=True)
        yield from self._detach_children(stop=None)

    def _parse_block(self, block: str | bytes, is_final: bool) -> None:
        try:
            self._expat.Parse(block, is_final)
        except expat.ExpatError as error:
            is_token = error.code == expat.errors.codes[expat.errors.XML_ERROR_INVALID_TOKEN]
            hint = (
                "; if the file is not in the encoding that it declares, pass --encoding" if is_token else ""
            )
            raise InvalidInput(
                f"line {error.lineno}: invalid XML: {expat.ErrorString(error.code)}{hint}"
            ) from None
        element, depth = self._container, 0
        while len(element):  # the open elements, which `_normalize_tree` has not seen yet
            element, depth = element[-1], depth + 1
            check_depth(depth)

    def _detach_children(self, stop: int | None) -> Iterator[Element]:
        for root in self._container:
            self.header.tag = root.tag.rpartition(":")[2]
            children = root[:stop]
            del root[:stop]
            _normalize_tree(children)
            for child in children:
                if child.tag == "graph":
                    yield child
                else:
                    self.header.append(child)

    def _reject_entity(self, name: str, *_: object) -> None:
        raise InvalidInput(f"line {self._expat.CurrentLineNumber}: the XML entity {name!r} is not expanded")


def _read_blocks(file: File) -> Iterator[str | bytes]:
    """Expat decodes the bytes itself, unless the user specified the encoding."""
    with file.open_text() if file.encoding else file.open() as stream:
        while block := stream.read(_PARSE_BYTES):
            yield block


def _scan_line_numbers(file: File) -> Generator[list[int]]:
    """Yield the lines of each top-level graph's elements, in document order.

    This second pass runs only as far as the last error, as recording lines would slow down every file.
    """
    parser, depth = expat.ParserCreate(), 0
    lines: list[int] = []
    completed: list[list[int]] = []

    def start_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, lines
        if (depth := depth + 1) == 2:
            lines = []
        lines.append(parser.CurrentLineNumber)

    def end_element(tag: str) -> None:
        nonlocal depth
        if (depth := depth - 1) == 1 and tag.rpartition(":")[2] == "graph":
            completed.append(lines)

    parser.StartElementHandler, parser.EndElementHandler = start_element, end_element
    parser.specified_attributes = True
    for block in chain(_read_blocks(file), [b""]):
        parser.Parse(block, not block)
        yield from completed
        completed.clear()


def _normalize_tree(level: list[Element]) -> None:
    """Check the depth of the root's children in `level`, and remove namespace prefixes from their tags."""
    depth = 1
    while level:
        check_depth(depth := depth + 1)
        if any(":" in tag for tag in set(map(attrgetter("tag"), level))):
            for element in level:
                element.tag = element.tag.rpartition(":")[2]
        level = list(chain.from_iterable(element[:] for element in filter(len, level)))


def _check_graph_sizes(file: File) -> None:
    """Reject an oversized graph before parsing it, as its tree would take ten times the memory."""
    pending_bytes = 0
    with file.open() as stream:
        while block := stream.read(BLOCK_BYTES):
            check_record_size(pending_bytes := 0 if b"graph>" in block else pending_bytes + len(block))


def parse_document(file: File) -> Element:
    """Return the root of a document, without its graphs."""
    parser = _DocumentParser(file)
    for _ in parser.parse_graphs():
        pass
    return parser.header


def read_graph_elements[Header](
    file: File,
    root_tag: str,
    parse_header: Callable[[Element], Header],
    convert_graph: Callable[[Element, Header, str], Graph],
) -> Iterator[Record]:
    """Yield `convert_graph(element, header, id)` for each graph. A single graph's id is the file's name."""
    parser = _DocumentParser(file)
    elements = parser.parse_graphs()
    element, position = next(elements, None), 1
    if element is None or parser.header.tag != root_tag:
        raise InvalidInput(f"expected a <graph> inside <{root_tag}>")
    header = parse_header(parser.header)
    with closing(_scan_line_numbers(file)) as line_numbers:
        scanned_count = 0
        while element is not None:
            next_element = next(elements, None)
            is_single = position == 1 and next_element is None
            id = file.name if is_single else element.get("id")
            origin = file.origin if is_single else f"{file.origin}, graph {position}"
            record, element_index = _convert_record(
                origin, convert_graph, element, header, id or f"{file.name}/{position}"
            )
            if isinstance(record, Graph):
                record.named = bool(id)
            else:
                lines = next(islice(line_numbers, position - scanned_count - 1, None))
                scanned_count = position
                record = Reject(f"{origin}, line {lines[element_index]}", record.reason)
            yield record
            element, position = next_element, position + 1


def _convert_record(
    origin: str, convert_graph: Callable[..., Graph], element: Element, *arguments: Any
) -> tuple[Record, int]:
    """Return the record and, for a reject, the index of the invalid element in document order."""
    invalid_element = element

    def convert_element() -> Graph:
        nonlocal invalid_element
        try:
            return convert_graph(element, *arguments)
        except MarkupError as error:
            invalid_element = error.element
            raise
        except ElementError as error:
            invalid_element = next(islice(element.iter(error.domain), error.index, None), element)
            raise

    return parse_record(origin, convert_element), indexOf(element.iter(), invalid_element)


def reject_descendant(element: Element, tag: str, message: str) -> None:
    for descendant in element.iter(tag):
        raise MarkupError(message, descendant)


def get_required(elements: list[Element], name: str) -> list[str]:
    """Return the XML attribute `name` of each element."""
    values: list[Any] = [element.get(name) for element in elements]
    if None in values:
        index = values.index(None)
        raise MarkupError(f"{elements[index].tag} {index + 1} has no attribute {name!r}", elements[index])
    return values


def build_value_error(element: Element, name: str | None, text: str | None, expected: str) -> ValueError:
    """Return an error that names the node, edge or graph `element` and its attribute `name`."""
    identity = [element.get(key) for key in ("source", "target") if key in element.attrib] or [
        element.get("id")
    ]
    owner = " ".join([element.tag, *map(repr, filter(None, identity))])
    return MarkupError(f"{owner}, attribute {name!r}: expected {expected}, found {text!r:.60}", element)


def parse_boolean(text: str) -> bool:
    if (spelling := text.strip().lower()) not in ("true", "false", "1", "0"):
        raise ValueError(f"expected true or false, found {text!r:.40}")
    return spelling in ("true", "1")


def parse_float(text: str) -> float:
    """Parse a decimal or, as Java and C write it, a hexadecimal floating-point number."""
    return float.fromhex(text) if "x" in text or "X" in text else float(text)


VALUE_PARSERS: dict[str, ValueParser] = {
    **dict.fromkeys(("int", "integer", "long", "short", "byte", "biginteger"), int),
    **dict.fromkeys(("float", "double", "bigdecimal"), parse_float),
    **dict.fromkeys(("bool", "boolean"), parse_boolean),
}
"""The parser of each type that GraphML, GEXF or GXL declares. Values of other types stay text."""


def parse_declared_value(text: str, type_name: str) -> Any:
    """Parse a value. One that does not fit its type stays text: IAM's proteins have sequences in `<int>`."""
    try:
        return VALUE_PARSERS.get(type_name, str)(text)
    except ValueError, OverflowError:
        return text
