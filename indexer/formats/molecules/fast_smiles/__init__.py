"""Compiled conversion of common SMILES, with the same result as RDKit in a fraction of its time.

Each step declines what it cannot decide exactly as RDKit would, including everything invalid. RDKit then
converts that molecule, so only RDKit reports errors.
"""
