import argparse
import importlib
import os

SECTIONS = (
    "quality",
    "screening",
    "training",
    "fingerprints",
    "indexing",
    "queries",
    "signatures",
    "neighbours",
    "divergences",
    "pairs",
    "edits",
    "recalls",
    "large",
    "million",
    "patterns",
    "storage",
    "metadata",
    "analysis",
    "clustering",
    "operations",
    "reading",
    "accuracy",
)
"""Each is a module of this package with a function `main`, which runs pinned to one core."""

if __name__ == "__main__":
    parser = argparse.ArgumentParser("scripts/benchmark")
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="by default, all")
    sections = parser.parse_args().sections or SECTIONS
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # read when NumPy is imported
    import numpy as np

    from scripts.benchmarks.timing import ONE_CORE, pin_to_cores

    np.ComplexWarning = np.exceptions.ComplexWarning  # GraKeL 0.1.10 imports it by its NumPy 1 name
    for section in sections:
        print(f"\n## {section}", flush=True)
        with pin_to_cores(ONE_CORE):
            importlib.import_module(f"scripts.benchmarks.{section}").main()
