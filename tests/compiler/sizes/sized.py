"""A program for each family of pipeline, with a free number of rows, and its verification at any size."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from programs import Function, typed

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.emulator.device import EmulatedDevice
from gpucodegen.formats.options import Options
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.verify.case import Case
from gpucodegen.verify.checks.large import check_large
from gpucodegen.verify.checks.whole import check_whole
from gpucodegen.verify.verdict import Verdict


def negated(rows, columns=64):
    f = Function()
    return f.returning(f.apply("arith.negf", f.argument((rows, columns), "f32")))


def padded(rows, columns=64):
    f = Function()
    return f.returning(f.pad(f.argument((rows, columns), "f32"), (1, 1), (0, 2), 1))


def transposed(rows, columns=64):
    f = Function()
    return f.returning(f.transpose(f.argument((rows, columns), "f32"), (1, 0)))


def centred(rows, columns=1024):
    f = Function()
    x = f.argument((rows, columns), "f32")
    return f.returning(f.apply("arith.subf", x, f.reduce("arith.addf", x, [1], 0), subscripts="ij,i->ij"))


def summed(rows, columns=64):
    f = Function()
    return f.returning(f.reduce("arith.maximumf", f.argument((rows, columns), "f32"), [0], -9))


def in_order(rows, columns=8):
    f = Function()
    body = "%y = arith.subi %x0, %r0 : i32\n linalg.yield %y : i32"
    return f.returning(f.generic("ij->i", [f.argument((rows, columns), "i32")], body, (0, "i32")))


def product(rows, element="f16", inner=64, columns=64):
    f = Function()
    a, b = f.argument((rows, inner), element), f.argument((inner, columns), element)
    return f.returning(f.contract("ik,kj->ij", a, b, (0, "f32")))


def convolved(images):
    f = Function()
    x, filters = f.argument((images, 8, 8, 16), "f16"), f.argument((3, 3, 16, 32), "f16")
    start = f.full((images, 6, 6, 32), "f32", 0)
    op = f"linalg.conv_2d_nhwc_hwcf ins({typed([x, filters])}) outs({typed([start])}) ->"
    return f.returning(f.tensor(op, start.shape, "f32"))


def attending(heads):
    f = Function()
    queries, keys, values = (f.argument((heads, 16, 32), "f16") for _ in range(3))
    scores = f.contract("hqd,hkd->hqk", queries, keys, (0, "f32"))
    op = f"linalg.softmax dimension(2) ins({typed([scores])}) outs({typed([scores])}) ->"
    weights = f.apply("arith.truncf", f.tensor(op, scores.shape, "f32"), to="f16")
    return f.returning(f.contract("hqk,hkd->hqd", weights, values, (0, "f32")))


@dataclass
class Verified:
    verdict: Verdict
    launches: list

    @property
    def pipelines(self):
        return [launch.dispatch["pipeline"] for launch in self.launches]


def verified(source, target, rows, whole=False, skip=()):
    """`rows` is the first argument's first size, if that is dynamic."""
    files = compile_in_process(source.encode(), target, Options(skip_pipelines=skip))
    with TemporaryDirectory() as scratch:
        for name, content in files.items():
            Path(scratch, name).write_bytes(content)
        folder, verdict = BuiltFolder(scratch), Verdict()
        device = EmulatedDevice(folder.read_text("kernel.ll"), folder.plan["target"], sanitize=True)
        case = Case(folder, device, folder.plan["functions"][0], {"arg0_dim0": rows}, seed=0)
        if whole:
            verdict.checks.append(check_whole(case))
        else:
            check_large(case, verdict)
    return Verified(verdict, case.launches)
