import warnings

import pytest
from layered_cells import layered_cell

import botrail_usd as bt


@pytest.fixture
def cell(tmp_path):
    return layered_cell(tmp_path / "line [old]")


@pytest.fixture(autouse=True)
def unexpected_warnings_fail():
    with warnings.catch_warnings():
        warnings.simplefilter("error", bt.BotrailWarning)
        yield
