"""The manual's pages, for the tests that run their examples."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def read_page(name):
    return (ROOT / "docs" / f"{name}.md").read_text("utf-8")


def extract_examples(name, language):
    return re.findall(rf"```{language}\n(.*?)```", read_page(name), re.DOTALL)
