"""Makes another compiler's LLVM IR look like a kernel.ll, without touching what is being calibrated."""

import re

from gpucodegen.emulator.translation.syntax import parse_operand, split_list

_HEADER = re.compile(r"^define (?:\w+ )*?(ptx_kernel|amdgpu_kernel) void @([\w$]+)\((.*)\)[^()\n]*\{\n", re.M)
_ASSEMBLY = re.compile(
    r'^ +(?:(%\w+) = )?(?:tail )?call (.+?) asm (?:\w+ )*"([^"]*)", "([^"]*)"\((.*)\).*', re.M
)
_ACCESS = re.compile(r"(?:@(\$\d+) )?(ld|st)\.(global|shared)\S* ([^;]*);")


def as_kernel(text, values):
    """Name the kernel `peer`, and keep as parameters only those that `values` calls "buffer" or "map".

    The others become the constants that `values` gives them, or zero if it runs out.
    """
    text = text.replace("sreg.cluster.ctarank", "sreg.ctaid.x")  # No grid here has two clusters.
    cluster = "".join(re.findall(r' "nvvm\.cluster_dim"="[\d,]+"', text))
    text = re.sub(
        r"^(declare|attributes|!|target datalayout).*\n|,? ![\w.]+ !\d+| #\d+", "", text, flags=re.M
    )
    text = re.sub(r"^(\d+):", r"v\1:", re.sub(r"%(\d+)", r"%v\1", text), flags=re.M)
    header = _HEADER.search(text)
    parameters = split_list(header[3])
    kept, constants = {"buffer": [], "map": []}, []
    for listed, value in zip(parameters, [*values, *["zeroinitializer"] * len(parameters)], strict=False):
        if value == "map":  # Here a map always refers to one of the kernel's buffers.
            kept["buffer"].append(f"ptr addrspace(1) %mapped{len(kept['map'])}")
        if value in kept:
            kept[value].append(listed)
        else:
            parameter = parse_operand(listed)
            constants.append(f"{parameter.value} = freeze {parameter.type} {value}\n")
    signature = f"define {header[1]} void @peer({', '.join(kept['buffer'] + kept['map'])})"
    start = f"{signature}{cluster} {{\nv{len(parameters)}:\n"
    text = text[: header.start()] + start + "".join(constants) + text[header.end() :]
    return _ASSEMBLY.sub(_plain_access, text)


def _plain_access(call):
    """Triton writes predicated loads and stores as inline PTX. Make masked accesses of them."""
    result, kind, template, constraints, arguments = call.groups()
    if not (access := _ACCESS.search(template)):
        return call[0]
    outputs = constraints.count("=")
    registers = {f"${outputs + i}": parse_operand(each) for i, each in enumerate(split_list(arguments))}
    guard, direction, _, operands = access.groups()
    address = re.search(r"\[ (\$\d+) \+ 0 \]", operands)
    names = re.findall(r"\$\d+", operands.replace(address[0], ""))
    pointer, enabled = registers[address[1]], registers[guard].value if guard else "true"
    bits = int(re.search(r"\.b(\d+) ", access[0])[1])
    name, lines = f"%access{call.start()}", []

    loaded = "poison"
    for index, register in enumerate(names):
        part = f"{name}.{index}"
        lines.append(f"{part}.at = getelementptr i{bits}, {pointer}, i32 {index}")
        lines.append(f"{part}.on = bitcast i1 {enabled} to <1 x i1>")
        place = f"{pointer.type} align {bits // 8} {part}.at, <1 x i1> {part}.on"
        if direction == "st":
            lines.append(f"{part} = bitcast {registers[register]} to <1 x i{bits}>")
            lines.append(f"call void @llvm.masked.store(<1 x i{bits}> {part}, {place})")
            continue
        lines.append(f"{part} = call <1 x i{bits}> @llvm.masked.load({place}, <1 x i{bits}> zeroinitializer)")
        lines.append(f"{part}.word = bitcast <1 x i{bits}> {part} to i{bits}")
        if outputs > 1:
            lines.append(f"{part}.all = insertvalue {kind} {loaded}, i{bits} {part}.word, {index}")
        loaded = f"{part}.all" if outputs > 1 else f"{part}.word"
    return "\n".join([*lines, f"{result} = freeze {kind} {loaded}"] if result else lines)
