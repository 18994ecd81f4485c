"""Small edits that leave a stage's file valid MLIR, as a person might make them."""

import re
from collections.abc import Callable, Iterator
from random import Random

from mlir import ir

from gpucodegen.compiler.ir.build import before, constant, create
from gpucodegen.compiler.ir.edited import without_locations
from gpucodegen.compiler.ir.module import load_dialects, parsed, printed
from gpucodegen.compiler.ir.types import is_boolean, is_float
from gpucodegen.compiler.ir.walk import name_of, ops_in, replace

# Any word of a group may take the place of any other.
_SYNONYMS = [
    group.split()
    for group in (
        "addf subf mulf divf maximumf minimumf maxnumf minnumf",
        "addi subi muli divsi remsi divui remui floordivsi minsi maxsi minui maxui andi ori xori shli shrui",
        "add mul maximumf minimumf maxnumf maxsi minui xor",
        "exp exp2 absf tanh floor",
        "extsi extui",
        "eq ne slt sle sgt sge ult uge",
        "oeq ogt oge olt ole une ugt",
        "true false",
        "affine.min affine.max",
        "floordiv ceildiv mod",
        "parallel reduction",
        "d0 d1 d2",
        "s0 s1",
        "linear_dim_0 linear_dim_1",
        "block thread",
        "registers async tma",
        "direct staged tma",
        "none swizzle transpose",
        "swizzled padded",
        "vectorize warp_reduction distribute base matmul_simt matmul_mma_sync matmul_wgmma cpu_vectorize",
    )
]
_WORD = re.compile(r"(?<![%\w])(?:affine\.)?\w+")
_NUMBER = re.compile(r"(?<![%\w.#^-])-?(?:0x\w+|\d+\.\d+(?:[eE][-+]\d+)?|\d+)(?![\w.])")
_PAIR = re.compile(r"\b(d\d), (d\d)(?=[^()]*\)>)|(?<=\[)(\d+), (\d+)")
_NOISE = re.compile(r' +$|(?<=\S) {2,}|declined = \{[^}]*\}, |(?<=reason = ")[^"]*', re.MULTILINE)
_ROUNDING_MODES = ("downward", "upward", "toward_zero")

Edit = Callable[[str, Random], str | None]  # None where it has found nothing to change.


def plain(content: bytes) -> str:
    """As MLIR prints it, without locations and prose."""
    with parsed(content) as module:
        return _NOISE.sub(lambda found: " " * found[0].isspace(), without_locations(printed(module).decode()))


def edited(content: bytes, random: Random) -> str:
    """With one edit, or now and then two."""
    text = original = plain(content)
    wanted = random.choice((1, 1, 1, 2))
    while wanted or text == original:
        changed = random.choices(list(_EDITS), list(_EDITS.values()))[0](text, random)
        try:
            if changed and (changed := plain(changed.encode())) != text:
                text, wanted = changed, max(wanted - 1, 0)
        except ir.MLIRError:
            continue
    return text


def _in_text(pattern: re.Pattern[str], change: Callable[[re.Match[str], Random], str | None]) -> Edit:
    def edit(text: str, random: Random) -> str | None:
        places = list(pattern.finditer(text, text.index("func.func")))
        random.shuffle(places)
        for place in places:
            if (new := change(place, random)) is not None:
                return text[: place.start()] + new + text[place.end() :]
        return None

    return edit


def _other_word(found: re.Match[str], random: Random) -> str | None:
    others = [word for group in _SYNONYMS if found[0] in group for word in group if word != found[0]]
    return random.choice(others) if others else None


def _other_number(found: re.Match[str], random: Random) -> str:
    if not found[0].lstrip("-").isdigit():
        return random.choice(("0.0", "1.0", "-2.5", "0.75"))
    number = int(found[0])
    return str(random.choice((number + 1, number - 1, number * 2, number // 2, number + 8, number - 8, 0, 1)))


def _exchanged(found: re.Match[str], _: Random) -> str:
    return ", ".join(filter(None, found.groups()[::-1]))


def _with_rounding_mode(found: re.Match[str], random: Random) -> str:
    return f"{found[0]} {random.choice(_ROUNDING_MODES)}"


def _on_an_op(change: Callable[[ir.OpView, Random], object]) -> Edit:
    """Ops are drawn by name first, so that the many that compute indices do not crowd out the rest."""

    def edit(text: str, random: Random) -> str | None:
        with parsed(text.encode()) as module:
            load_dialects("arith")
            ops = [op for function in ops_in(module.operation, "func.func") for op in ops_in(function)]
            name = random.choice(sorted(set(map(name_of, ops))))
            change(random.choice([op for op in ops if name_of(op) == name]), random)
            try:
                return printed(module).decode()
            except ir.MLIRError:
                return None

    return edit


def _other_operand(op: ir.OpView, random: Random) -> None:
    if op.operands:
        position = random.randrange(len(op.operands))
        type_ = op.operands[position].type
        op.operands[position] = random.choice([each for each in _in_sight(op) if each.type == type_])


def _constant_operand(op: ir.OpView, random: Random) -> None:
    if positions := _numeric_operands(op):
        position = random.choice(positions)
        with before(op):
            op.operands[position] = _some_constant(op.operands[position].type, random)


def _swap_operands(op: ir.OpView, random: Random) -> None:
    if len(op.operands) > 1:
        first, second = random.sample(range(len(op.operands)), 2)
        op.operands[first], op.operands[second] = op.operands[second], op.operands[first]


def _insert_op(op: ir.OpView, random: Random) -> None:
    """Between an operand and its user."""
    if positions := _numeric_operands(op):
        value = op.operands[position := random.choice(positions)]
        name = random.choice(("addf", "mulf") if is_float(value.type) else ("addi", "subi", "muli", "minsi"))
        with before(op):
            others = [each for each in _in_sight(op) if each.type == value.type]
            other = random.choice([random.choice(others), _some_constant(value.type, random)])
            op.operands[position] = create(f"arith.{name}", [value, other], value.type)


def _drop_op(op: ir.OpView, random: Random) -> None:
    stand_ins = [[each for each in op.operands if each.type == result.type] for result in op.results]
    if all(stand_ins):
        replace(op, *map(random.choice, stand_ins))


def _repeat_op(op: ir.OpView, random: Random) -> None:
    """With another operand, or the copy would change nothing."""
    with before(op):
        _other_operand(op.operation.clone(), random)


def _move_op(op: ir.OpView, random: Random) -> None:
    parent = op.operation.parent
    neighbours = [*op.operation.block.operations, *([parent] if parent.name != "func.func" else [])]
    if (other := random.choice(neighbours)) != op:
        op.move_before(other)


def _numeric_operands(op: ir.OpView) -> list[int]:
    kinds = ir.FloatType | ir.IntegerType | ir.IndexType | ir.VectorType
    return [position for position, each in enumerate(op.operands) if isinstance(each.type, kinds)]


def _some_constant(type_: ir.Type, random: Random) -> ir.Value:
    choices = (0, 1, -1.5, 3) if is_float(type_) else (0, 1) if is_boolean(type_) else (0, 1, 2, 3, 8, 16, 32)
    return constant(type_, random.choice(choices))


def _in_sight(op: ir.OpView) -> Iterator[ir.Value]:
    while name_of(op) != "func.func":
        yield from op.operation.block.arguments
        for earlier in op.operation.block.operations:
            if earlier == op:
                break
            yield from earlier.results
        op = op.operation.parent.opview


_EDITS: dict[Edit, float] = {
    _in_text(_WORD, _other_word): 5,
    _in_text(_NUMBER, _other_number): 5,
    _in_text(_PAIR, _exchanged): 2,
    _in_text(re.compile(r"arith\.truncf %\w+"), _with_rounding_mode): 0.5,
    _on_an_op(_other_operand): 4,
    _on_an_op(_constant_operand): 4,
    _on_an_op(_swap_operands): 3,
    _on_an_op(_insert_op): 3,
    _on_an_op(_drop_op): 2,
    _on_an_op(_repeat_op): 1,
    _on_an_op(_move_op): 2,
}
