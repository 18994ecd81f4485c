"""Small functions, and folders whose kernel was compiled from something other than their source."""

import numpy as np

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.verify.comparison import Mismatch, Output, compare
from gpucodegen.verify.folder import check_folder
from gpucodegen.verify.options import VerifyOptions
from gpucodegen.verify.reference.function import Reference
from gpucodegen.verify.verdict import Check


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def accepts(source, inputs, got, type_="f32"):
    reference = Reference(source, "main", [each.shape for each in inputs])
    output = Output("out0", "out0", type_, got.shape)
    try:
        compare(
            Check("whole", "main"),
            output,
            range(got.size),
            got.flatten().view(output.stored),
            lambda lean: reference.evaluate(inputs, lean=lean).results[0].ravel(),
        )
    except Mismatch:
        return False
    return True


def tensor(*shape_and_type):
    return f"tensor<{'x'.join(map(str, shape_and_type))}>"


def matmul(m, n, k, type_, result="f32", dropped=0):
    """With `dropped`, the last elements along K are left out."""
    a, b, c, used = tensor(m, k, type_), tensor(k, n, type_), tensor(m, n, result), k - dropped
    left, right = tensor(m, used, type_), tensor(used, n, type_)
    return f"""
    func.func @main(%a: {a}, %b: {b}) -> {c} {{
      %zeros = arith.constant dense<0.0> : {c}
      %x = tensor.extract_slice %a[0, 0] [{m}, {used}] [1, 1] : {a} to {left}
      %y = tensor.extract_slice %b[0, 0] [{used}, {n}] [1, 1] : {b} to {right}
      %c = linalg.matmul ins(%x, %y : {left}, {right}) outs(%zeros : {c}) -> {c}
      return %c : {c}
    }}"""


def reduction(rows, length, type_, op="arith.addf", start="0.0", dropped=0):
    a, used, r = tensor(rows, length, type_), tensor(rows, length - dropped, type_), tensor(rows, type_)
    return f"""
    func.func @main(%a: {a}) -> {r} {{
      %start = arith.constant dense<{start}> : {r}
      %x = tensor.extract_slice %a[0, 0] [{rows}, {length - dropped}] [1, 1] : {a} to {used}
      %r = linalg.reduce {{ {op} }} ins(%x : {used}) outs(%start : {r}) dimensions = [1]
      return %r : {r}
    }}"""


def mapped(body, *types, result="f32", shape=(500,)):
    """`body` takes %x0, %x1 and so on, and leaves %y."""
    tensors, out = [tensor(*shape, each) for each in types], tensor(*shape, result)
    arguments = ", ".join(f"%a{i}: {each}" for i, each in enumerate(tensors))
    elements = ", ".join(f"%x{i}: {each}" for i, each in enumerate(types))
    return f"""
    func.func @main({arguments}) -> {out} {{
      %empty = tensor.empty() : {out}
      %r = linalg.map ins({", ".join(f"%a{i}" for i in range(len(types)))} : {", ".join(tensors)})
          outs(%empty : {out}) ({elements}, %old: {result}) {{
        {body}
        linalg.yield %y : {result}
      }}
      return %r : {out}
    }}"""


TWO_LAYERS = """
func.func @main(%x: tensor<600x96xf32>, %w: tensor<96x80xf32>, %v: tensor<80x40xf32>) -> tensor<600x40xf32> {
  %z0 = arith.constant dense<0.0> : tensor<600x80xf32>
  %z1 = arith.constant dense<0.0> : tensor<600x40xf32>
  %h = linalg.matmul ins(%x, %w : tensor<600x96xf32>, tensor<96x80xf32>)
      outs(%z0 : tensor<600x80xf32>) -> tensor<600x80xf32>
  %r = arith.maximumf %h, %z0 : tensor<600x80xf32>
  %y = linalg.matmul ins(%r, %v : tensor<600x80xf32>, tensor<80x40xf32>)
      outs(%z1 : tensor<600x40xf32>) -> tensor<600x40xf32>
  return %y : tensor<600x40xf32>
}"""

GATHER = """
func.func @main(%at: tensor<300xi64>, %table: tensor<7xf32>) -> tensor<300xf32> {
  %empty = tensor.empty() : tensor<300xf32>
  %r = linalg.map ins(%at : tensor<300xi64>) outs(%empty : tensor<300xf32>) (%i: i64, %old: f32) {
    %index = arith.index_cast %i : i64 to index
    %y = tensor.extract %table[%index] : tensor<7xf32>
    linalg.yield %y : f32
  }
  return %r : tensor<300xf32>
}"""


def build(folder, source, target="sm_90", claimed=None, tuning=None):
    """`claimed` takes the place of the source afterwards, which makes a kernel with a known bug."""
    files = dict(compile_in_process(source.encode(), target, tuning=tuning))
    files["source.mlir"] = (claimed or source).encode()
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def verdict_on(folder, inputs=None, **options):
    return check_folder(folder, VerifyOptions(**options), inputs)
