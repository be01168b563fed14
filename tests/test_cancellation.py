import _thread
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numba
import numpy as np
import pytest
from numba import types

from indexer.cancellation import POLL_INTERVAL, cancellation_token, poll_cancellation
from indexer.errors import Cancelled
from indexer.kernels import kernel
from indexer.progress import watch

UNBOUNDED = 2**62


@kernel
def count_iterations(iteration_count, progress, token):
    while progress[0] < iteration_count and not poll_cancellation(token, 1):
        progress[0] += 1
    return np.array([progress[0], poll_cancellation(token, 0)])


def run_kernel(iteration_count, progress):
    with cancellation_token() as token:
        return count_iterations(iteration_count, progress, token)


def test_a_kernel_that_is_not_cancelled_returns_its_result():
    assert run_kernel(3 * POLL_INTERVAL, np.zeros(1, np.int64)).tolist() == [3 * POLL_INTERVAL, False]


@pytest.mark.parametrize("on_main_thread", [True, False])
def test_a_kernel_stops_at_the_first_poll_after_cancellation(on_main_thread):
    progress, polls = np.zeros(1, np.int64), count()

    def run_until_third_poll():
        with watch(wanted=lambda: next(polls) < 3):
            run_kernel(UNBOUNDED, progress)

    with pytest.raises(Cancelled), ThreadPoolExecutor(1) as pool:
        run_until_third_poll() if on_main_thread else pool.submit(run_until_third_poll).result()
    assert progress[0] // POLL_INTERVAL == 3
    assert next(polls) == 4


def test_an_error_in_the_callback_reaches_the_caller():
    progress = np.zeros(1, np.int64)
    with pytest.raises(ZeroDivisionError), watch(wanted=lambda: 1 / (not progress[0])):
        run_kernel(UNBOUNDED, progress)


def test_an_interrupt_during_a_kernel_raises_keyboard_interrupt():
    progress = np.zeros(1, np.int64)

    def interrupt_once_started():
        while not progress[0]:
            pass
        _thread.interrupt_main()

    threading.Thread(target=interrupt_once_started, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        run_kernel(UNBOUNDED, progress)


def test_an_interrupt_after_the_last_poll_raises_keyboard_interrupt():
    interrupt_main_thread = types.ExternalFunction("PyErr_SetInterrupt", types.void())

    @numba.njit(nogil=True)
    def interrupt_and_return_array():
        interrupt_main_thread()
        return np.zeros(1)

    with pytest.raises(KeyboardInterrupt), cancellation_token():
        interrupt_and_return_array()
