"""Fixtures. Each test that asks for `lab` runs inside network namespaces made for it alone."""

import os
import pathlib
import shutil
import tempfile

import pytest

from lab import REPOSITORY, Lab, need


@pytest.fixture
def scratch():
    """A directory whose path is short enough for unix sockets."""
    path = pathlib.Path(tempfile.mkdtemp(prefix="botguard-"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def lab(scratch):
    need(os.geteuid() == 0, "needs root, for network namespaces and XDP")
    with Lab(scratch) as made:
        yield made


@pytest.fixture
def log(lab):
    """An empty access log that the test writes itself, so that it knows every line."""
    path = lab.directory / "access.log"
    path.touch()
    return path


@pytest.fixture
def samples():
    """Third-party logs and captures, which are kept outside the repository."""
    path = REPOSITORY.parent / "shared" / "data"
    if not path.is_dir():
        pytest.skip(f"the optional sample data is not at {path}")
    return path
