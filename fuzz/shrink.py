"""Makes a failing program small, and keeps it well defined."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from fuzz.generate import generate
from fuzz.program import Program, names_in

_LONGEST = (3, 8, 20, 70)


def shrunk(seed: int, fails: Callable[[Program], bool], dialect: str = "linalg") -> Program:
    """First the sizes, by drawing the program again with a limit on them, and then the ops."""
    program = generate(seed, dialect=dialect)
    limited = (generate(seed, longest, dialect) for longest in _LONGEST)
    program = next((each for each in limited if str(each) != str(program) and fails(each)), program)
    tried: set[str] = set()

    def is_new_and_fails(candidate: Program) -> bool:
        is_new = str(candidate) not in tried
        tried.add(str(candidate))
        return is_new and fails(candidate)

    while smaller := next(filter(is_new_and_fails, _smaller(program)), None):
        program = smaller
    return program


def _smaller(program: Program) -> Iterator[Program]:
    """With fewer results, with an earlier tensor as a result, or with an argument in place of a tensor."""
    results = program.results
    computed = [each for each in program.live() if each.name in program.definitions]
    if len(results) > 1:
        yield from (replace(program, results=(each,)) for each in results)
        yield from (replace(program, results=results[:n] + results[n + 1 :]) for n in range(len(results)))
    for n, result in enumerate(results):
        read = set(names_in(program.definitions.get(result.name, "").partition(" = ")[2]))
        for operand in (each for each in computed if each.name in read):
            yield replace(program, results=(*results[:n], operand, *results[n + 1 :]))
    for tensor in reversed(computed):
        if tensor not in results:
            op = program.definitions[tensor.name]
            yield replace(
                program, definitions={k: text for k, text in program.definitions.items() if text != op}
            )
