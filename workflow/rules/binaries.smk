# From the llvm or spirv dialect to each vendor's binary, and the plan that launches it.


rule optimize:
    """Translate to LLVM IR and optimise it."""
    input:
        build.file("7-llvm.mlir"),
        build.key("optimize"),
    output:
        build.file("kernel.ll"),
    log:
        build.log("optimize"),
    group:
        "kernels"
    run:
        build.run("optimize", wildcards)


rule ptx:
    """NVIDIA: generate PTX."""
    input:
        build.file("kernel.ll"),
        build.key("ptx"),
    output:
        build.file("kernel.ptx"),
    log:
        build.log("ptx"),
    wildcard_constraints:
        target=build.targets("nvidia"),
    group:
        "kernels"
    run:
        build.run("ptx", wildcards)


rule cubin:
    """NVIDIA: assemble with ptxas."""
    input:
        build.file("kernel.ptx"),
        build.key("cubin"),
    output:
        build.file("kernel.cubin"),
        build.file("ptxas.log"),
    log:
        build.log("cubin"),
    wildcard_constraints:
        target=build.targets("nvidia"),
    group:
        "kernels"
    run:
        build.run("cubin", wildcards)


rule amdgcn:
    """AMD: generate assembly and an object file."""
    input:
        build.file("kernel.ll"),
        build.key("amdgcn"),
    output:
        build.file("kernel.s"),
        build.file("kernel.o"),
    log:
        build.log("amdgcn"),
    wildcard_constraints:
        target=build.targets("amd"),
    group:
        "kernels"
    run:
        build.run("amdgcn", wildcards)


rule hsaco:
    """AMD: link a code object."""
    input:
        build.file("kernel.o"),
        build.key("hsaco"),
    output:
        build.file("kernel.hsaco"),
    log:
        build.log("hsaco"),
    wildcard_constraints:
        target=build.targets("amd"),
    group:
        "kernels"
    run:
        build.run("hsaco", wildcards)


rule native:
    """CPU: generate assembly and an object file."""
    input:
        build.file("kernel.ll"),
        build.key("native"),
    output:
        build.file("kernel.s"),
        build.file("kernel.o"),
    log:
        build.log("native"),
    wildcard_constraints:
        target=build.targets("cpu"),
    group:
        "kernels"
    run:
        build.run("native", wildcards)


rule spv:
    """Vulkan: serialise the module."""
    input:
        build.file("7-spirv.mlir"),
        build.key("spv"),
    output:
        build.file("kernel.spv"),
    log:
        build.log("spv"),
    wildcard_constraints:
        target=build.targets("vulkan"),
    group:
        "kernels"
    run:
        build.run("spv", wildcards)


rule launch:
    """Say how to call the binary, in JSON and in C, and what each dispatch uses."""
    input:
        build.back_end_files,
        build.key("launch"),
    output:
        build.file("kernel.h"),
        build.file("launch.json"),
    log:
        build.log("launch"),
    group:
        "kernels"
    run:
        build.run("launch", wildcards)
