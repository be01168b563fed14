"""Generated from proto/indexer/v1 by scripts/generate-proto."""
