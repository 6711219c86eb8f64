import pytest
from caster import Caster


@pytest.fixture
def device_type():
    return Caster
