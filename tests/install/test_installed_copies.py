"""`gpucodegen build`, installed outside the checkout.

To be quick and need no network, the new environment borrows this one's dependencies.
`make test-clean-install` fetches them instead, which also shows that pyproject.toml lists them all.
"""

import os
import shutil
import sys
import sysconfig
import venv

import pytest
from commands import ROOT, SQUARE, call, contents, copy_project, write

from gpucodegen.build.in_process import compile_in_process

CLEAN = bool(os.environ.get("GPUCODEGEN_CLEAN_INSTALL"))


def as_wheel(project):
    call(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=project)
    return next((project / "dist").glob("*.whl"))


def as_git_url(project):
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Everything"]):
        call(*git, *arguments, cwd=project)
    return f"git+{project.as_uri()}"


def install(requirement, environment):
    venv.create(environment, symlinks=True)
    flags = ["--constraint", ROOT / "constraints.txt"]
    if not CLEAN:
        # This lends the folder's packages but not its own .pth files, so the checkout stays out of sight.
        site_packages = next(environment.glob("lib/python*/site-packages"))
        write(site_packages / "borrowed.pth", sysconfig.get_path("purelib"))
        flags = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", "--no-compile"]
    pip = (sys.executable, "-m", "pip", "--python", environment / "bin/python")
    call(*pip, "install", *flags, requirement, cwd=environment)


@pytest.mark.parametrize("packaged", [as_wheel, pytest.param(as_git_url, marks=pytest.mark.long)])
def test_an_installed_copy_does_the_main_job(tmp_path, monkeypatch, packaged):
    monkeypatch.delenv("PYTHONPATH", raising=False)  # It could lead to the checkout.
    project = copy_project(tmp_path / "project")
    environment = tmp_path / "environment"
    install(packaged(project), environment)
    shutil.rmtree(project)
    work = tmp_path / "work"
    write(work / "mine/square.mlir", SQUARE)

    where = "from gpucodegen.build.project import SNAKEFILE; print(SNAKEFILE)"
    assert call(environment / "bin/python", "-c", where, cwd=work).startswith(str(environment))
    call(environment / "bin/gpucodegen", "build", "mine", "--cores", "1", cwd=work)

    for target in ("sm_90", "gfx942"):
        assert contents(work / "build" / target / "square") == compile_in_process(SQUARE.encode(), target)
