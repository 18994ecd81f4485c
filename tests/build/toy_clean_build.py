"""`python -m toy_clean_build OUT KEY=VALUE...`: a clean build's files, with no key, record or cache."""

import sys
from contextlib import suppress
from pathlib import Path

from gpucodegen.build.batch import Batch
from gpucodegen.build.in_process import run_stage
from gpucodegen.cli.flags import settings_from
from gpucodegen.compiler.stages.table import SOURCE
from gpucodegen.errors import CompileError

for folder in Batch(settings_from(None, sys.argv[2:])).folders():
    job, files = folder.compilation, {}
    source = {SOURCE: job.source.read_bytes()}
    with suppress(CompileError):
        for stage in folder.stages:
            files |= run_stage(stage, source | files, job.target, job.options, job.tuning)
    for name, content in files.items():
        (file := Path(sys.argv[1], folder.name, name)).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
