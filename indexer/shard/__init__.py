"""A shard's segments and their search structures. A shard holds only caches, and runs what it is sent."""
