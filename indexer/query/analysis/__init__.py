"""Analyses of a whole collection: clusters, splits and diverse subsets."""
