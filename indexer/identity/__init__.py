"""When two graphs are identical: equal in all but node ids, node order, metadata and what is ignored."""
