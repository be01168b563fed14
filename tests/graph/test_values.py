import datetime
import decimal
import json

import numpy as np
import pytest
from hypothesis import given

from indexer.errors import InvalidInput, LimitExceeded
from indexer.graph.limits import MAX_NESTING
from indexer.graph.values import ABSENT, dumps, loads
from tests.graph import strategies


def build_nested_list(depth, inner=0):
    return inner if depth == 0 else [build_nested_list(depth - 1, inner)]


@given(strategies.values)
def test_a_value_round_trips_with_its_type(value):
    assert repr(loads(dumps(value))) == repr(value)


@pytest.mark.parametrize(
    "value",
    [
        ABSENT,
        {1},
        frozenset("a"),
        decimal.Decimal("1.10"),
        datetime.datetime(2020, 1, 2, 3),
        2**70,
        {"$set": [1]},
    ],
)
def test_types_that_json_lacks_round_trip_even_after_reformatting(value):
    assert repr(loads(json.dumps(json.loads(dumps([value])), indent=2))) == repr([value])


def test_arrays_keep_shape_and_type_and_numpy_scalars_become_plain():
    array, scalar = loads(dumps([np.ones((2, 0, 3), np.float32), np.int16(3)]))
    assert (array.shape, array.dtype, type(scalar)) == ((2, 0, 3), np.float32, int)


@pytest.mark.parametrize("value", [object(), np.array([None]), "\ud800", 1j])
def test_other_values_are_refused(value):
    with pytest.raises(InvalidInput, match="cannot be stored"):
        dumps({"a": value})


@pytest.mark.parametrize("text", ["{", '{"$array": [[1], "O", [1]]}', '{"$tuple": 3}', '{"$decimal": "x"}'])
def test_malformed_json_is_refused(text):
    with pytest.raises(InvalidInput):
        loads(text)


@pytest.mark.parametrize("bracket_text", ["", "]" * 50, '"]]\\', "[[["])
def test_nesting_is_limited_regardless_of_brackets_in_strings(bracket_text):
    wide = [bracket_text, *[{"a": [bracket_text]}] * 100, build_nested_list(MAX_NESTING - 1)]
    assert loads(dumps(wide)) == wide
    for convert in (dumps, lambda value: loads(json.dumps(value))):
        with pytest.raises(LimitExceeded):
            convert([bracket_text, build_nested_list(MAX_NESTING + 1)])
