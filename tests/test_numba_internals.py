import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
from numba.core.compiler import Compiler
from numba.core.datamodel import default_manager

from indexer.kernels import kernel

INTERRUPTED_PROGRAM = """
import signal, numba, numpy as np
import indexer.kernels

@numba.njit(nogil=True)
def compute_pair(iteration_count):
    total = 0.0
    for i in range(iteration_count):
        total += np.sin(total + i)
    return np.full(1, total), np.zeros(1)

compute_pair(1)
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    while True:
        first, second = compute_pair(3_000_000)
except KeyboardInterrupt:
    print("interrupted")
"""


def test_ctrl_c_during_a_kernel_that_returns_a_tuple_raises_keyboard_interrupt():
    result = subprocess.run(
        [sys.executable, "-c", INTERRUPTED_PROGRAM], capture_output=True, text=True, timeout=120
    )
    assert result.stdout == "interrupted\n", result.stderr


class Point(NamedTuple):
    count: int
    weight: float


def test_other_packages_keep_numbas_compiler_and_calling_convention():
    @kernel
    def count_zeros(size):
        return np.zeros(size).size

    compile_extra = Compiler.compile_extra
    assert count_zeros(3) == 3
    assert Compiler.compile_extra is compile_extra
    argument_types = default_manager[numba.typeof(Point(1, 2.0))].get_argument_type()
    assert list(map(str, argument_types)) == ["i64", "double"]
