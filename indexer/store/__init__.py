"""The stored form of a collection: its files, snapshots, commit log and migrations."""
