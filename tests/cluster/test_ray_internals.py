"""test_actors.py and test_driver.py cover the private parts of Ray that need a running instance."""

import pytest
import ray
from ray.exceptions import RaySystemError

from indexer.cluster.ray_internals import disable_implicit_behaviour


def test_a_call_without_a_connection_does_not_start_ray(monkeypatch):
    monkeypatch.setattr(ray, "init", lambda: pytest.fail("Ray was started implicitly"))
    with disable_implicit_behaviour(), pytest.raises(RaySystemError, match="not been started"):
        ray.get([])
