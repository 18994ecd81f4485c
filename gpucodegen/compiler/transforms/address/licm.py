"""Loop-invariant code motion (LICM) for index arithmetic, with reassociation and narrowing to 32 bits.

    scf.for %k = 0 to 16                              %mine = 4 * %thread : i32
      load %x[4 * %thread + 1024 * %k + 2]     ->     scf.for %k = 0 to 16
                                                        load %x[index(%mine + 1024 * %k : i32) + 2]

A sum is added up from the terms that change least to those that change most, and each partial sum goes in the
outermost block that has its operands. The constant comes last, in 64 bits, where the back ends fold it into
the instruction. Strength reduction of the products that stay in a loop is left to LLVM.
"""

from functools import reduce
from typing import Any

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir.build import at_start, constant, create
from gpucodegen.compiler.ir.index.ops import fits
from gpucodegen.compiler.ir.types import integer
from gpucodegen.compiler.ir.walk import block_of
from gpucodegen.compiler.symbolic.conditions import Choice, Maximum, Minimum, NonNegative, Not, maximum
from gpucodegen.compiler.symbolic.division import Division, Quotient
from gpucodegen.compiler.symbolic.index import ONE, Atom, Index, Variable, is_nonnegative
from gpucodegen.compiler.transforms.address.predicate_tables import Table, tabulated


class HoistingWriter:
    """Call it in program order: what it has written for one user must come before the next."""

    def __init__(self, function: ir.OpView) -> None:
        self._function = function
        self._narrow, self._wide = integer(32), ir.IndexType.get()
        self._written: dict[tuple[Any, ...], ir.Value] = {}
        self._depths: dict[ir.Value, int] = {}
        self._path: list[ir.Operation] = []  # In each block from the outermost, the op that holds the user.

    def index(self, index: Index, user: ir.OpView) -> ir.Value:
        self._enter(user)
        if index.constant is not None:
            return self._constant(self._wide, index.offset)
        value = self._value(index.varying, self._wide)
        if not index.offset:
            return value
        with ir.InsertionPoint(user):
            return create("arith.addi", [value, self._constant(self._wide, index.offset)], self._wide)

    def condition(self, condition: Index, user: ir.OpView) -> ir.Value:
        self._enter(user)
        if (condition,) not in self._written:
            self._written[condition,] = self._condition(condition)
        return self._written[condition,]

    def _enter(self, user: ir.OpView) -> None:
        self._path = self._ancestors(user.operation)

    def _ancestors(self, op: ir.Operation) -> list[ir.Operation]:
        return [] if op == self._function.operation else [*self._ancestors(op.parent), op]

    def _depth(self, value: ir.Value) -> int:
        if value not in self._depths:
            self._depths[value] = len(self._ancestors(block_of(value).owner.operation))
        return self._depths[value]

    def _op(
        self, name: str, *operands: ir.Value, type_: ir.Type | None = None, **attributes: Any
    ) -> ir.Value:
        key = (name, *operands, type_, *attributes.values())
        if (value := self._written.get(key)) is None:
            depth = max(map(self._depth, operands))
            with ir.InsertionPoint(self._path[depth]):
                value = self._written[key] = create(name, operands, type_ or operands[-1].type, **attributes)
            self._depths[value] = depth
        return value

    def _constant(self, type_: ir.Type, number: int) -> ir.Value:
        bits = 64 if type_ == self._wide else type_.width
        number = (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)
        if (value := self._written.get((type_, number))) is None:
            with at_start(self._function):
                value = self._written[type_, number] = constant(type_, number)
            self._depths[value] = 0
        return value

    def _type_for(self, *indices: Index) -> ir.Type:
        fits = all(index.bounds[0] >= -(2**31) and index.bounds[1] < 2**31 for index in indices)
        return self._narrow if fits else self._wide

    def _converted(self, value: ir.Value, type_: ir.Type, is_unsigned: bool) -> ir.Value:
        if value.type == type_:
            return value
        return self._op("arith.index_castui" if is_unsigned else "arith.index_cast", value, type_=type_)

    def _value(self, index: Index, type_: ir.Type) -> ir.Value:
        if (index, type_) not in self._written:
            self._written[index, type_] = self._sum(index, type_)
        return self._written[index, type_]

    def _sum(self, index: Index, type_: ir.Type) -> ir.Value:
        """Sums and products may wrap on the way, so only the whole need fit in 32 bits."""
        if index.constant is not None:
            return self._constant(type_, index.constant)
        if isinstance(index.atom, Variable):
            return self._atom(index.atom, type_)
        own = self._type_for(index)
        terms = []
        for atoms, factor in index.sorted_terms:
            factors = [self._constant(own, factor)] if factor != 1 or not atoms else []
            terms.append(self._chain("arith.muli", [*factors, *(self._atom(atom, own) for atom in atoms)]))
        return self._converted(self._chain("arith.addi", terms), type_, is_nonnegative(index))

    def _chain(self, name: str, values: list[ir.Value]) -> ir.Value:
        return reduce(lambda first, second: self._op(name, first, second), sorted(values, key=self._depth))

    def _atom(self, atom: Atom, type_: ir.Type) -> ir.Value:
        own = self._type_for(atom.index, *atom.operands)
        match atom:
            case Variable():
                value = atom.origin
            case Division():
                value = self._division(atom, own)
            case Minimum() | Maximum():
                name = "arith.minsi" if isinstance(atom, Minimum) else "arith.maxsi"
                value = self._op(name, *(self._value(side, own) for side in atom.operands))
            case Choice():
                condition, *sides = atom.operands
                value = self._op(
                    "arith.select", self._condition(condition), *(self._value(s, own) for s in sides)
                )
        return self._converted(value, type_, atom.bounds[0] >= 0)

    def _division(self, atom: Division, type_: ir.Type) -> ir.Value:
        # A hoisted division runs even when an empty loop would not have.
        dividend, divisor = self._value(atom.dividend, type_), self._value(maximum(atom.divisor, ONE), type_)
        if is_nonnegative(atom.dividend):
            return self._op("arith.divui" if isinstance(atom, Quotient) else "arith.remui", dividend, divisor)
        quotient = self._op("arith.floordivsi", dividend, divisor)
        if isinstance(atom, Quotient):
            return quotient
        return self._op("arith.subi", dividend, self._op("arith.muli", quotient, divisor))

    def _condition(self, condition: Index) -> ir.Value:
        if condition.constant is not None:
            return self._constant(integer(1), condition.constant)
        if table := self._table_for(condition):
            word = self._chain("arith.andi", [self._value(word, self._narrow) for word in table.words])
            bit = self._op(
                "arith.shli", self._constant(self._narrow, 1), self._value(table.bit, self._narrow)
            )
            return self._compared("ne", self._op("arith.andi", word, bit), self._constant(self._narrow, 0))
        (conjunction,) = condition.terms
        return self._chain("arith.andi", [self._test(atom) for atom in conjunction])

    def _table_for(self, condition: Index) -> Table | None:
        def depth(index: Index) -> int:
            return max((self._depth(variable.origin) for variable in index.variables), default=0)

        deepest = depth(condition)
        is_in_a_loop = self._path[deepest].parent.name == "scf.for"
        return tabulated(condition, lambda index: depth(index) == deepest) if is_in_a_loop else None

    def _compared(self, predicate: str, left: ir.Value, right: ir.Value) -> ir.Value:
        kind = ir.IntegerAttr.get(integer(64), arith.CmpIPredicate[predicate])
        return self._op("arith.cmpi", left, right, type_=integer(1), predicate=kind)

    def _test(self, atom: Atom) -> ir.Value:
        if isinstance(atom, NonNegative):
            (predicate, *sides), (difference,) = atom.comparison(), atom.operands
            if (
                difference.offset not in (0, -1)
                and sides[1].constant is None
                and fits(difference.varying, 64)
            ):
                # A tile's masks then share one difference, and each compares it with an immediate.
                predicate, sides = "sge", [difference.varying, Index.of(-difference.offset)]
            return self._compared(predicate, *(self._value(side, self._type_for(*sides)) for side in sides))
        if isinstance(atom, Not):
            return self._op("arith.xori", self._condition(atom.operands[0]), self._constant(integer(1), 1))
        assert isinstance(atom, Variable)
        return atom.origin
