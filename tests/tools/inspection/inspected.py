"""A small real project, and its commands called in this process."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from commands import contents, write

from gpucodegen.build.batch import Batch
from gpucodegen.build.messages.failure import ReportedFailure
from gpucodegen.cli.main import app
from gpucodegen.errors import UserError
from gpucodegen.formats.settings import Settings

# One subtraction, which keeps its name through every stage, and a reduction through shared memory.
SPREAD = """\
func.func @main(%x: tensor<2x1500xf32>, %y: tensor<2x1500xf32>) -> tensor<2xf32> {
  %empty = tensor.empty() : tensor<2x1500xf32>
  %gaps = linalg.sub ins(%x, %y : tensor<2x1500xf32>, tensor<2x1500xf32>) outs(%empty : tensor<2x1500xf32>)
    -> tensor<2x1500xf32>
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %sums = linalg.reduce { arith.addf } ins(%gaps : tensor<2x1500xf32>) outs(%zeros : tensor<2xf32>)
    dimensions = [1]
  return %sums : tensor<2xf32>
}
"""
GAP = """\
func.func @main(%x: tensor<100xf32>, %y: tensor<100xf32>) -> tensor<100xf32> {
  %gaps = arith.subf %x, %y : tensor<100xf32>
  return %gaps : tensor<100xf32>
}
"""
KERNELS = {"rows/spread": SPREAD, "gap": GAP}


@dataclass
class Project:
    root: Path
    cache: Path
    workers: Any
    capsys: Any = None

    def __truediv__(self, path):
        return self.root / path

    def write(self, path, text):
        return write(self / path, text)

    def edit(self, path, pattern, replacement):
        text, count = re.subn(pattern, replacement, (self / path).read_text())
        assert count, f"{path} has no {pattern}"
        self.write(path, text)

    def build(self, targets=("sm_90",), **settings):
        """What the workflow's jobs do, without Snakemake's second of start-up. Returns what they say."""
        batch = Batch(Settings(targets=targets, cache=self.cache, **settings), self.root)
        batch.services = replace(batch.services, workers=self.workers)
        for folder in batch.folders():
            with suppress(ReportedFailure):
                if not folder.catch_up():
                    folder.complete()
        return self.capsys.readouterr().err if self.capsys else ""

    def built(self, folder):
        return contents(self / "build" / folder)

    def run(self, command, status=0):
        """All that the command prints. The words of `command` are split at spaces."""
        try:
            ended, message = app(command.split(), standalone_mode=False) or 0, ""
        except UserError as error:
            ended, message = 1, f"{error}\n"
        printed = "".join([*self.capsys.readouterr(), message])
        assert ended == status, printed
        return printed

    def refusal(self, command):
        return self.run(command, status=1)

    def json(self, command, status=0):
        printed = json.loads(self.run(f"{command} --json", status))
        assert printed["format"] == 1
        return printed
