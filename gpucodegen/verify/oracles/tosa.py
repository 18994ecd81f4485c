"""TOSA's reference model, through the programs of Arm's tosa-tools."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tosa_tools
from mlir import ir

from gpucodegen.runtime.elements import Array
from gpucodegen.verify.boxes import slices
from gpucodegen.verify.float_formats import FLOATS
from gpucodegen.verify.oracles.oracle import Question, Run, Unable
from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.lowering.prepare import find_function

_SERIALIZE = (
    "--tosa-attach-target=specification_version=1.1.draft",
    "--tosa-serialize=tosa-flatbuffer-filename=graph.tosa",
)
_HELD_AS_BITS = FLOATS["f8E5M2"]  # In the model's files.


def compiled(question: Question) -> Run:
    with ir.Context(), ir.Location.unknown():
        text, result_types = _specialised(question)

    def run(arguments: Sequence[Array]) -> list[Array]:
        inputs = [f"TosaInput_{n}" for n in range(len(arguments))]
        outputs = [f"TosaOutput_{n}" for n in range(len(question.results))]
        test = {"tosa_file": "graph.tosa", "ifm_name": inputs, "ofm_name": outputs}
        test |= {
            "ifm_file": [f"{each}.npy" for each in inputs],
            "ofm_file": [f"{each}.npy" for each in outputs],
        }
        with TemporaryDirectory() as scratch:
            Path(scratch, "graph.mlir").write_text(text)
            Path(scratch, "test.json").write_text(json.dumps(test))
            for name, array in zip(inputs, arguments, strict=True):
                np.save(Path(scratch, name), array.view(np.uint8) if array.dtype == _HELD_AS_BITS else array)
            _call(scratch, "tosa-opt", "graph.mlir", *_SERIALIZE, "-o", "serialized.mlir")
            _call(scratch, "tosa_reference_model", "--test_desc=./test.json", "--tosa_level=NONE")
            results = [np.load(Path(scratch, f"{name}.npy")) for name in outputs]
        typed = [
            (each.view(FLOATS[type_]) if type_ in FLOATS else each).reshape(shape)
            for each, type_, shape in zip(results, result_types, question.results, strict=True)
        ]
        return [typed[place][slices(box)] for place, box in question.parts]

    return run


def _specialised(question: Question) -> tuple[str, list[str]]:
    """The function alone, with static shapes, in the generic form that another version of MLIR can read."""
    module = ir.Module.parse(question.source)
    function = find_function(module, question.function)
    for argument, shape in zip(ops.body_of(function).arguments, question.arguments, strict=True):
        if not ops.is_tensor(argument):
            raise Unable("it takes only tensors")
        argument.set_type(ir.RankedTensorType.get(list(shape), argument.type.element_type))
    ops.retype_function(function)
    alone = ir.Module.create()
    function = function.clone(ir.InsertionPoint(alone.body)).operation
    function.attributes["sym_name"] = ir.StringAttr.get("main")
    if other := next(
        (op for op in ops.nested(function) if not op.name.startswith(("tosa.", "func.ret"))), None
    ):
        raise Unable(f"it has no {other.name}")
    try:
        ops.run_passes(alone.operation, "func.func(tosa-infer-shapes)")
    except ir.MLIRError as error:
        raise Unable(error) from None
    for cast in ops.nested(function, "tensor.cast"):  # Inference casts each result back to its declared type.
        ops.replace(cast, cast.operands[0])
    ops.retype_function(function)
    for value in ops.values_in(function):
        if not ops.is_static(value) or 0 in ops.shape_of(value) or str(ops.element_of(value.type)) == "f64":
            raise Unable(f"it has no {value.type}")
    end = ops.nested(function, "func.return")[-1]
    with ir.InsertionPoint(end):  # A result that is an argument, or another result, would get no file.
        for place, value in enumerate(end.operands):
            end.operands[place] = ops.make("tosa.identity", [value], value.type)
    results = list(end.operands)
    question.require_shapes(list(map(ops.shape_of, results)))
    return alone.operation.get_asm(print_generic_op_form=True), [
        str(each.type.element_type) for each in results
    ]


def _call(folder: str, program: str, *arguments: str) -> None:
    path = Path(next(iter(tosa_tools.__path__)), "bin", program)
    done = subprocess.run([path, *arguments], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise Unable(done.stderr.decode(errors="replace"))
