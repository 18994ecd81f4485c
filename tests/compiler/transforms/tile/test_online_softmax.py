"""The online softmax is derived from the reductions that a dispatch has, whatever their order and number."""

import json
import re

import numpy as np
import pytest
from commands import ROOT
from compiled import Compiled, random
from stepping import after, assert_refused, check

from gpucodegen.build.in_process import compile_in_process, run_stage
from gpucodegen.build.inputs.config import load_target
from gpucodegen.compiler.stages.table import STAGES
from gpucodegen.formats.options import Options

IMPORTED = compile_in_process(
    (ROOT / "fuzz/edits/kernels/attention.mlir").read_bytes(), "sm_80", until="import"
)
SIZES = {"i": 40, "j": 136, "d": 16, "e": 16}  # That kernel's queries, keys, head and columns.
Q, K, V = (random((SIZES[rows], 16), "f16", seed) for seed, rows in enumerate("ijj"))
CONSTANTS = {"zero": "0.0", "one": "1.0", "quarter": "0.25", "lowest": "-3.0e38", "hidden": "0xFF800000"}

# An op is what it reads, its subscripts, its start if it reduces, and a body from %a, %b, %c and %out to %y.
PRODUCT = "%a32 = arith.extf %a : f16 to f32; %b32 = arith.extf %b : f16 to f32"
ADDING = "%y = arith.addf %out, %x"
ROUNDING = "%y = arith.truncf %x : f32 to f16"
WEIGHTED = (
    "%w16 = arith.truncf %w : f32 to f16; %w32 = arith.extf %w16 : f16 to f32;"
    f"%v32 = arith.extf %b : f16 to f32; %x = arith.mulf %v32, %w32; {ADDING}"
)
PLAIN = {
    "products": ("k q", "jd,id->ij", "zero", f"{PRODUCT}; %x = arith.mulf %a32, %b32; {ADDING}"),
    "scores": ("products", "ij->ij", None, "%y = arith.mulf %a, %quarter"),
    "maximum": ("scores", "ij->i", "lowest", "%y = arith.maximumf %out, %a"),
    "weights": ("scores maximum", "ij,i->ij", None, "%x = arith.subf %a, %b; %y = math.exp %x"),
    "total": ("weights", "ij->i", "zero", "%y = arith.addf %out, %a"),
    "sums": ("weights v", "ij,je->ie", "zero", WEIGHTED.replace("%w :", "%a :")),
    "root": ("sums total", "ie,i->ie", None, f"%x = arith.divf %a, %b; {ROUNDING}"),
}


def changed(**ops):
    """New ops come just before the root."""
    ops = PLAIN | ops
    return {name: ops[name] for name in sorted(ops, key=lambda name: name == "root")}


def plus(name):
    """A root that adds that op's value for each query."""
    body = f"%mean = arith.divf %a, %b; %x = arith.addf %mean, %c; {ROUNDING}"
    return f"sums total {name}", "ie,i,i->ie", None, body


CAUSAL = (
    "%i = linalg.index 0 : index; %j = linalg.index 1 : index; %shown = arith.cmpi sle, %j, %i : index;"
    "%x = arith.mulf %a, %quarter; %y = arith.select %shown, %x, %hidden"
)
LOG_SUM_EXP = "%log = math.log %c; %lse = arith.addf %a, %log"
SCORE_SUM = ("scores weights", "ij,ij->i", "zero", f"%x = arith.mulf %a, %b; {ADDING}")
ENTROPY = changed(
    score_sum=SCORE_SUM,
    entropy=(
        "maximum score_sum total", "i,i,i->i", None,
        f"{LOG_SUM_EXP}; %mean = arith.divf %b, %c; %y = arith.subf %lse, %mean",
    ),
    root=plus("entropy"),
)  # fmt: skip
HOTTER = "%gap = arith.subf %a, %b; %z = arith.mulf %quarter, %gap; %x = math.exp %z"
GAP = "%gap = arith.subf %a, %b; %x = arith.mulf %gap, %c"

# Each with what NumPy adds to attention's result, given the scores, their softmax and their log-sum-exp.
ONLINE = {
    "reordered": (
        {name: PLAIN[name] for name in ("products", "scores", "maximum", "weights", "sums", "total", "root")},
        lambda s, p, lse: 0,
    ),
    "transposed, with an exponential of its own": (
        changed(
            sums=(
                "scores v maximum", "ij,je,i->ei", "zero",
                f"%gap = arith.subf %a, %c; %w = math.exp %gap; {WEIGHTED}",
            ),
            root=("sums total", "ei,i->ie", *PLAIN["root"][2:]),
        ),
        lambda s, p, lse: 0,
    ),
    "log-sum-exp": (
        changed(
            root=(
                "maximum sums total", "i,ie,i->ie", None,
                f"{LOG_SUM_EXP}; %mean = arith.divf %b, %c; %x = arith.addf %mean, %lse; {ROUNDING}",
            )
        ),
        lambda s, p, lse: lse,
    ),
    "entropy": (ENTROPY, lambda s, p, lse: -(p * np.log(p)).sum(1)),
    "a second temperature": (
        changed(hot=("scores maximum", "ij,i->i", "zero", f"{HOTTER}; {ADDING}"), root=plus("hot")),
        lambda s, p, lse: np.exp((s - s.max(1, keepdims=True)) / 4).sum(1),
    ),
}  # fmt: skip
TWO_PASS = changed(
    gaps=("scores maximum weights", "ij,i,ij->i", "zero", f"{GAP}; {ADDING}"), root=plus("gaps")
)


def dispatch(ops):
    types, lines = {}, [f"%{name} = arith.constant {number} : f32" for name, number in CONSTANTS.items()]
    for name, letters in {"q": "id", "k": "jd", "v": "je", "result": "ie"}.items():
        types[name] = f"tensor<{SIZES[letters[0]]}x{SIZES[letters[1]]}xf16>"
    arguments = ", ".join(f"%{name}: {types[name]} {{gcg.readonly}}" for name in "qkv")
    for name, (inputs, subscripts, start, body) in ops.items():
        *read, kept = re.split(",|->", subscripts)
        loops = "".join(dict.fromkeys(kept + "".join(read)))
        type_ = types[name] = (
            f"tensor<{'x'.join(str(SIZES[x]) for x in kept)}xf{16 if name == 'root' else 32}>"
        )
        output = "%result" if name == "root" else f"%{name}_empty"
        lines += [f"{output} = tensor.empty() : {type_}"] * (name != "root")
        if start:
            lines.append(
                f"%{name}_start = linalg.fill ins(%{start} : f32) outs({output} : {type_}) -> {type_}"
            )
            output = f"%{name}_start"
        maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(x)})>" for x in (*read, kept))
        kinds = json.dumps(["parallel" if x in kept else "reduction" for x in loops])
        names = inputs.split()
        ins = f"{', '.join('%' + x for x in names)} : {', '.join(types[x] for x in names)}"
        elements = ", ".join(f"%{x}: {types[each][-4:-1]}" for x, each in zip("abc", names, strict=False))
        lines += [
            f"%{name} = linalg.generic {{indexing_maps = [{maps}], iterator_types = {kinds}}} "
            f"ins({ins}) outs({output} : {type_}) {{",
            f"^bb0({elements}, %out: {type_[-4:-1]}):",
            *(line if ":" in line else f"{line} : f32" for line in body.split(";")),
            f"linalg.yield %y : {type_[-4:-1]} }} -> {type_}",
        ]
    plan = IMPORTED["0-import.mlir"].decode().partition("func.func")[0]
    head = f"func.func @main_0_attention({arguments}, %result: {type_}) -> {type_}"
    return "\n".join([plan, head, "attributes {gcg.attention} {", *lines, f"return %root : {type_} }} }}"])


class Edited(Compiled):
    """With those ops as its 0-import.mlir."""

    def __init__(self, ops, target):
        self.files, chip = IMPORTED | {"0-import.mlir": dispatch(ops).encode()}, load_target(target)
        stages = STAGES[chip.vendor]
        for stage in stages[[each.name for each in stages].index("configure") :]:
            self.files |= run_stage(stage, self.files, chip, Options())
        self.is_online = b'strategy = "attention' in self.files["1-configure.mlir"]


def expected(added, bias=0):
    q, k, v = (x.astype(np.float64) for x in (Q, K, V))
    scores = q @ k.T / 4 + bias
    lse = np.log(np.exp(scores).sum(1))
    softmax = np.exp(scores - lse[:, None])
    return softmax @ v + np.reshape(added(scores, softmax, lse), (-1, 1))


@pytest.mark.parametrize(
    "target", ["sm_90", *(pytest.param(x, marks=pytest.mark.long) for x in ("sm_80", "gfx942", "gfx1100"))]
)
@pytest.mark.parametrize("name", ONLINE)
def test_other_reductions_of_that_algebra_run_online(name, target):
    ops, added = ONLINE[name]
    assert Edited(ops, target).check([Q, K, V], expected(added)).is_online


@pytest.mark.parametrize("name", ONLINE)
def test_they_run_as_scalar_code_too(name):
    ops, added = ONLINE[name]
    assert not Edited(ops, "cpu").check([Q, K, V], expected(added)).is_online


def test_a_second_use_of_the_maximum_gets_scalar_code_and_the_reason():
    def gaps(scores, softmax, lse):
        below = scores - scores.max(1, keepdims=True)
        return (below * np.exp(below)).sum(1)

    edited = Edited(TWO_PASS, "cpu").check([Q, K, V], expected(gaps))
    assert not edited.is_online
    configured = after(dispatch(TWO_PASS), "configure")
    assert 'pipeline = "distribute"' in configured and "no other use of the maximum" in configured


def test_no_step_is_skipped_if_a_sum_multiplies_the_hidden_scores():
    """Zero times minus infinity is NaN. Only whole steps are hidden, so skipping them would lose it."""
    first_keys = "%n = arith.constant 128 : index; " + CAUSAL.replace("sle, %j, %i", "slt, %j, %n")
    ops = ENTROPY | {"scores": ("products", "ij->ij", None, first_keys)}
    assert Edited(ops, "gfx942").check([Q, K, V], np.full((40, 16), np.nan)).is_online


def configured(ops):
    config = (
        'gcg.config = {pipeline = "vector_distribute", strategy = "attention", reason = "", threads = 128, '
        'workgroup_tile = [64, 16], serial_tiles = [[32, 16]], instruction = "mma_sync_m16n8k16_f32", '
        "warps = [4, 1], holds_queries = true}"
    )
    return dispatch(ops).replace("{gcg.attention}", f"{{gcg.attention, {config}}}")


STEPS = "root_to_workgroups to_online_softmax"


def test_one_loop_carries_the_maximum_and_each_sum():
    check(
        after(configured(ENTROPY), STEPS),
        """
        CHECK: %[[LOWEST:.*]] = arith.constant -3.0{{0*}}e+38
        CHECK: %[[START:.*]] = linalg.fill {{.*}} ins(%[[LOWEST]] : f32)
        CHECK: %[[LOOP:.*]]:4 = scf.for {{.*}} to %c5 step %c1 iter_args(%[[MAX:.*]] = %[[START]],
        CHECK-SAME: %[[TOTAL:arg[0-9]+]] = %{{[0-9]+}}, %[[SUMS:arg[0-9]+]] = %{{[0-9]+}},
        CHECK-SAME: %[[MORE:arg[0-9]+]] =
        CHECK: %[[NEW:[0-9]+]] = linalg.generic {{.*}} outs(%[[MAX]] :
        CHECK: arith.maximumf
        CHECK: %[[CORRECTION:[0-9]+]] = linalg.generic {{.*}} ins(%[[MAX]], %[[NEW]] :
        CHECK: math.exp {{.*}} fastmath<afn>
        CHECK: ins(%[[TOTAL]], %[[CORRECTION]] :
        CHECK: ins(%[[SUMS]], %[[CORRECTION]] :
        CHECK: ins(%[[MORE]], %[[CORRECTION]] :
        CHECK: scf.yield %[[NEW]],
        CHECK: ins(%[[LOOP]]#0, %[[LOOP]]#3, %[[LOOP]]#1 :
        CHECK: math.log
        CHECK-NOT: 40x136
        """,
    )


def test_steps_that_a_mask_hides_are_skipped():
    text = after(configured(changed(scores=("products", "ij->ij", None, CAUSAL))), STEPS)
    check(text, "CHECK: scf.for {{.*}} to %{{[0-9]+}} step\nCHECK: scf.if\nCHECK: arith.select")


def with_body(name, old, new):
    *rest, body = PLAIN[name]
    assert old in body
    return changed(**{name: (*rest, body.replace(old, new))})


def with_start(name, start):
    return changed(**{name: (*PLAIN[name][:2], start, PLAIN[name][3])})


REFUSED = {
    "a minimum": (with_body("maximum", "maximumf", "minimumf"), "maximum", "maxnumf of the scores"),
    "an infinite start": (with_start("maximum", "hidden"), "maximum", "finite constant"),
    "a sum from one": (with_start("total", "one"), "total", "starts from zero"),
    "another function": (with_body("weights", "math.exp", "math.tanh"), "weights", "as a factor"),
    "the gap the other way": (with_body("weights", "%a, %b", "%b, %a"), "weights", "as a factor"),
    "a squared weight": (
        with_body("total", "%y = arith.addf %out, %a", f"%x = arith.mulf %a, %a; {ADDING}"),
        "total", "as a factor",
    ),
    "a division by the weight": (
        with_body("total", "%y = arith.addf %out, %a", f"%x = arith.divf %one, %a; {ADDING}"),
        "total", "as a factor",
    ),
    "a rounded product": (
        with_body("sums", "%w16 = arith.truncf %a", "%w = arith.divf %a, %quarter; %w16 = arith.truncf %w"),
        "sums", "only the weight itself",
    ),
    "the maximum in a second factor": (TWO_PASS, "gaps", "no other use of the maximum"),
    "a sum with no weight": (
        changed(plain=("scores", *PLAIN["total"][1:]), root=plus("plain")), "plain", "weighted by",
    ),
    "a sum over the queries": (
        changed(
            columns=("weights", "ij->j", *PLAIN["total"][2:]),
            more=("weights columns", "ij,j->i", *SCORE_SUM[2:]), root=plus("more"),
        ),
        "columns", "sum over the keys",
    ),
    "a second matrix of values": (
        changed(
            more=("weights k", *PLAIN["sums"][1:]), root=("sums more", "ie,ie->ie", *PLAIN["root"][2:])
        ),
        "more", "only product",
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", REFUSED)
def test_an_op_without_that_algebra_is_refused(name):
    ops, op, cause = REFUSED[name]
    assert_refused(configured(ops), STEPS, f"%{op} = linalg.generic", cause)


def test_an_untiled_root_is_refused():
    assert_refused(configured(PLAIN), "to_online_softmax", "%root =", "as root_to_workgroups leaves it")


def test_loops_that_do_not_line_up_are_refused():
    ops = changed(
        by_column=("v", "je->e", "zero", f"%x = arith.extf %a : f16 to f32; {ADDING}"),
        square=("by_column by_column", "d,e->de", None, "%y = arith.addf %a, %b"),
        row=("square", "ed->e", *PLAIN["total"][2:]),
        root=("sums row", "ie,e->ie", *PLAIN["root"][2:]),
    )
    assert_refused(configured(ops), "recompute_scores", "%square =", "along the axes that they have")
