"""Sources for the kinds of work that memory limits, and ways to check and count them."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from programs import DYNAMIC, Function, listed, typed

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.build.inputs.config import load_target
from gpucodegen.formats.options import Options
from gpucodegen.formats.tuning import Tuning
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.steps import resolve
from gpucodegen.tools.profile.folder import profile_folder
from gpucodegen.tools.profile.options import ProfileOptions
from gpucodegen.verify.folder import check_folder
from gpucodegen.verify.options import VerifyOptions

WAVES = ("sm_90", "gfx942", "gfx1100")  # Both vendors, and both of AMD's widths.


class Built:
    """A built folder that lasts as long as this does. `tuning` is for the first dispatch."""

    def __init__(self, source, target, tuning=None, **options):
        self.target, self._folder = target, TemporaryDirectory()
        self.path = Path(self._folder.name)
        source, tuned = str(source).encode(), {}
        if tuning:
            imported = compile_in_process(source, target, until="import")["0-import.mlir"].decode()
            tuned = {imported.partition("func.func @")[2].partition("(")[0]: Tuning(**tuning)}
        self.files = compile_in_process(source, target, Options(**options), tuning=tuned)
        for name, content in {"source.mlir": source, **self.files}.items():
            (self.path / name).parent.mkdir(exist_ok=True)
            (self.path / name).write_bytes(content)
        self.dispatches = json.loads(self.files["launch.json"])["dispatches"]
        self.pipelines = [dispatch["pipeline"] for dispatch in self.dispatches]

    def verified(self, *inputs):
        """Every workgroup runs under the sanitizer, against the source's own meaning."""
        verdict = check_folder(self.path, VerifyOptions(coverage="whole"), inputs or None)
        assert verdict.checks
        assert verdict.passed, verdict.to_json()
        return self

    def profiles(self, **sizes):
        """Of the dispatches that these sizes launch."""
        profile = profile_folder(self.path, load_target(self.target), ProfileOptions(sizes=sizes))
        launched = self.launched(**sizes)
        return [each for each in profile.dispatches if each.name in launched]

    def launched(self, **sizes):
        folder = BuiltFolder(self.path)
        return {
            each.dispatch["name"] for each in resolve(folder.plan["functions"][0]["steps"], sizes, folder)
        }


def conflicts(profile):
    return profile.counts.shared_in_main_loop.conflicts + profile.counts.shared_elsewhere.conflicts


def permutation(shape, order, element):
    f = Function()
    return f.returning(f.transpose(f.argument(shape, element), order))


def reduction(shape, axes, element, op="arith.addf"):
    f = Function()
    return f.returning(f.reduce(op, f.argument(shape, element), axes, 0))


def softmax(shape, axis, element="f32"):
    f = Function()
    x = f.argument(shape, element)
    out = f.full(f.sizes(x), element, 0)
    op = f"linalg.softmax dimension({axis}) ins({typed([x])}) outs({typed([out])}) ->"
    return f.returning(f.tensor(op, shape, element))


def window(op, layout, image, size, element, stride=1, dilation=1, padding=0, filters=1, inputs=1):
    """A pooling by `op`, or with "conv" a convolution with so many filters and inputs in each group.

    `image` is the batch, the height, the width and the channels or groups. `layout` is "nhwc" or "nchw".
    """
    f, (batch, height, width, groups) = Function(), image
    is_last = layout == "nhwc"
    shape = [batch, height, width, groups, inputs] if is_last else [batch, groups, inputs, height, width]
    x = f.argument(shape, element)
    if padding:
        sides = [0, padding, padding, 0, 0] if is_last else [0, 0, 0, padding, padding]
        x = f.pad(x, sides, sides, 0 if op == "conv" or "add" in op else -7)
    rows, columns = (
        (side + 2 * padding - (size - 1) * dilation - 1) // stride + 1 for side in (height, width)
    )
    count = f.sizes(x)[0]
    out = f.full(
        [count, rows, columns, groups, filters] if is_last else [count, groups, filters, rows, columns],
        element,
        0,
    )
    weights = f.argument(
        [size, size, inputs, groups, filters] if is_last else [groups, filters, inputs, size, size], element
    )
    at = f"h * {stride} + i * {dilation}, w * {stride} + j * {dilation}"
    indices = [f"n, {at}, g, c", "i, j, c, g, f", "n, h, w, g, f"]
    loops = "n, h, w, g, f, i, j, c"
    if not is_last:
        indices, loops = [f"n, g, c, {at}", "g, f, c, i, j", "n, g, f, h, w"], "n, g, f, h, w, c, i, j"
    maps = listed(f"affine_map<({loops}) -> ({each})>" for each in indices)
    kinds = listed(['"parallel"'] * 5 + ['"reduction"'] * 3)
    kind = "i" if element[0] == "i" else "f"
    body = f"%y = arith.{op} %r, %x : {element}"
    if op == "conv":
        body = f"%p = arith.mul{kind} %x, %k : {element}\n%y = arith.add{kind} %r, %p : {element}"
    generic = f"""linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
        ins({typed([x, weights])}) outs({typed([out])}) {{
      ^bb0(%x: {element}, %k: {element}, %r: {element}):
        {body}
        linalg.yield %y : {element}
    }} ->"""
    return f.returning(f.tensor(generic, out.shape, element))


def packed_shape(shape, dims, tiles, outer):
    counts = [
        size if size == DYNAMIC or dim not in dims else -(-size // tiles[dims.index(dim)])
        for dim, size in enumerate(shape)
    ]
    return [*(counts[dim] for dim in outer), *tiles]


def packing(op, shape, dims, tiles, outer, element):
    """`op` is "pack" or "unpack". `shape` is that of the plain tensor."""
    f, packed = Function(), packed_shape(shape, dims, tiles, outer)
    given, wanted = (shape, packed) if op == "pack" else (packed, shape)
    x = f.argument(given, element)
    out = f.tensor("tensor.empty() :", wanted, element)
    padding = f"padding_value({f.constant(3, element)} : {element})" if op == "pack" else ""
    order = f"outer_dims_perm = {list(outer)} inner_dims_pos = {list(dims)} inner_tiles = {list(tiles)}"
    return f.returning(
        f.tensor(f"linalg.{op} {x} {padding} {order} into {out} : {x.type} ->", wanted, element)
    )
