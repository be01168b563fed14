"""Graph objects of other Python libraries."""
