"""Pages of hits that neither repeat nor skip one.

A fast search for more hits compares more graphs, and may find some that a shorter one missed, so slices
of different searches could overlap. Pages are therefore cut from one sequence that depends only on k: the k
hits of the first page, extended by the new hits of searches for 4k, 16k and so on.
"""

from collections.abc import Callable
from dataclasses import replace

from indexer.query.hits import Hits
from indexer.query.options import MAX_K, SearchOptions

_GROWTH_FACTOR = 4


def search_page(search: Callable[[SearchOptions], list[Hits]], options: SearchOptions) -> list[Hits]:
    """Return each query's page. `search` is deterministic, and is called without an offset."""
    if not options.offset:
        return search(options)
    stop = options.offset + options.k
    length = min(stop, max(options.k, MAX_K)) if options.exact else options.k
    sequences = search(replace(options, k=length, offset=0))
    while length < stop and any(len(sequence) == length for sequence in sequences):
        previous_length, length = length, min(_GROWTH_FACTOR * length, MAX_K)
        for sequence, hits in zip(sequences, search(replace(options, k=length, offset=0)), strict=True):
            if len(sequence) == previous_length:  # a short page was the last
                earlier_ids = {hit.id for hit in sequence}
                sequence += [hit for hit in hits if hit.id not in earlier_ids][: length - previous_length]
                sequence.undecided = sorted({*sequence.undecided, *hits.undecided})
    for sequence in sequences:
        sequence[:], sequence.offset = sequence[options.offset : stop], options.offset
    return sequences
