import shutil
import sys

import pytest
from inspected import KERNELS, Project

from gpucodegen.build.workers.pool import WorkerPool
from gpucodegen.formats.settings import Limits


@pytest.fixture(scope="session")
def workers():
    pool = WorkerPool(Limits())
    yield pool
    pool.close()


@pytest.fixture(scope="session")
def _built_once(tmp_path_factory, workers):
    root = tmp_path_factory.mktemp("inspected")
    project = Project(root / "project", root / "cache", workers)
    for name, text in KERNELS.items():
        project.write(f"kernels/{name}.mlir", text)
    project.build(targets=("sm_90", "gfx942"))
    return project


@pytest.fixture
def project(_built_once, tmp_path, monkeypatch, capsys):
    """A copy of a small built project, as the working folder. All copies share a cache and a worker."""
    shutil.copytree(_built_once.root, tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    capsys.readouterr()
    return Project(tmp_path / "project", _built_once.cache, _built_once.workers, capsys)


@pytest.fixture
def terminal(monkeypatch, project):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
