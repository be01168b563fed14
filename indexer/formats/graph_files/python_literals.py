"""Attribute dictionaries as networkx writes them with `repr`. Nothing is evaluated."""

import ast
from typing import Any


class _ScalarRewriter(ast.NodeTransformer):
    """Rewrites `inf`, `nan` and NumPy's scalars, such as `np.float64(0.5)`, as literals."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(float(node.id)) if node.id in ("inf", "nan") else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        name = ast.unparse(node)
        return ast.Constant(name == "np.True_") if name in ("np.True_", "np.False_") else node

    def visit_Call(self, node: ast.Call) -> Any:
        is_scalar = ast.unparse(node.func).startswith(("np.float", "np.int", "np.uint", "np.str_"))
        return self.visit(node.args[0]) if is_scalar and len(node.args) == 1 else node


def parse_dictionary(text: str) -> dict[str, Any]:
    try:
        expression = ast.parse(text, mode="eval")
        if "np." in text or "inf" in text or "nan" in text:
            expression = _ScalarRewriter().visit(expression)
        return {**ast.literal_eval(expression)}
    except SyntaxError, MemoryError, ValueError, TypeError:
        raise ValueError(f"edge attributes {text!r:.60} are not a dictionary of literals") from None
