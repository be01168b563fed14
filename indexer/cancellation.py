"""Cooperative cancellation of kernels whose running time is unbounded.

    with cancellation_token() as token:
        result = search_kernel(..., token)  # returns early, with any value, once `poll_cancellation` is true

The block raises the cause of the cancellation on exit, so the partial result never reaches a caller.
The kernel should return a scalar or one array: if a signal is pending while numba converts a tuple of arrays,
it drops the `KeyboardInterrupt` and leaves a null item in the tuple. `numba_internals` prevents that, except
on a kernel's first call.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numba import types

from indexer.kernels import Array, inlined_kernel, inner_kernel
from indexer.progress import raise_if_cancelled

POLL_INTERVAL = 1 << 22
"""Inner-loop iterations between two calls into Python, each of which has to acquire the GIL."""

_REMAINING_WORK, _IS_CANCELLED, _POLLER_ADDRESS = range(3)

# Functions of CPython's stable ABI. numba's `objmode` would load the compiler in each process, and an
# exception raised through a kernel leaks the arrays that it allocated.
_acquire_gil = types.ExternalFunction("PyGILState_Ensure", types.intc())
_release_gil = types.ExternalFunction("PyGILState_Release", types.void(types.intc))
_advance_iterator = types.ExternalFunction("PyIter_Next", types.intp(types.intp))


@contextmanager
def cancellation_token() -> Iterator[Array]:
    """Yield the `token` argument of `poll_cancellation`, valid on this thread and within this block.

    Raises `Cancelled` if `watch(wanted=...)` turned false, and what a signal handler raised on the main
    thread, such as `KeyboardInterrupt`.
    """
    raise_if_cancelled()
    errors: list[BaseException] = []
    poller = _poll_until_error(errors)
    next(poller)
    try:
        yield np.array([POLL_INTERVAL, False, id(poller)], np.int64)
    finally:
        if errors:
            raise errors[0]


def _poll_until_error(errors: list[BaseException]) -> Iterator[None]:
    """Check for cancellation at each step, and end after appending its cause to `errors`.

    A generator resumes inside its `try`. A function could be interrupted by a signal before entering one.
    """
    try:
        while True:
            yield  # None is immortal, so the kernel need not release the reference
            raise_if_cancelled()
    except GeneratorExit:  # Storing it would create a reference cycle for every call.
        raise
    except BaseException as error:
        errors.append(error)


@inlined_kernel
def poll_cancellation(token: Array, work: int) -> bool:
    """Account for about `work` inner-loop iterations, and return whether the kernel must stop.

    Once true it stays true, so each enclosing loop can test it with `work=0`.
    """
    token[_REMAINING_WORK] -= work
    return token[_REMAINING_WORK] < 0 and _run_poller(token)


@inner_kernel
def _run_poller(token: Array) -> bool:
    if not token[_IS_CANCELLED]:
        gil_state = _acquire_gil()
        token[_IS_CANCELLED] = _advance_iterator(token[_POLLER_ADDRESS]) == 0
        _release_gil(gil_state)
    token[_REMAINING_WORK] = -1 if token[_IS_CANCELLED] else POLL_INTERVAL
    return token[_IS_CANCELLED] != 0  # type: ignore[no-any-return]
