# From a kernel's source to the llvm dialect. Each rule runs the module of its name in gpucodegen/compiler/stages/.
# The source is part of import's key, not an input: its content counts, not its date, and any name will do.


rule import:
    """Parse, inline, normalise and fuse; split each public function into dispatches."""
    input:
        build.key("import"),
    output:
        build.file("source.mlir"),
        build.file("0-import.mlir"),
        build.file("locations.json"),
    log:
        build.log("import"),
    group:
        "kernels"
    run:
        build.run("import", wildcards)


rule configure:
    """Choose each dispatch's pipeline and sizes."""
    input:
        build.file("0-import.mlir"),
        build.key("configure"),
    output:
        build.file("1-configure.mlir"),
    log:
        build.log("configure"),
    group:
        "kernels"
    run:
        build.run("configure", wildcards)


rule tile:
    """Tile and fuse to workgroups, then to reduction loops and threads."""
    input:
        build.file("1-configure.mlir"),
        build.key("tile"),
    output:
        build.file("2-tile.mlir"),
    log:
        build.log("tile"),
    group:
        "kernels"
    run:
        build.run("tile", wildcards)


rule vectorize:
    """From linalg to vector, with masks at the edges."""
    input:
        build.file("2-tile.mlir"),
        build.key("vectorize"),
    output:
        build.file("3-vectorize.mlir"),
    log:
        build.log("vectorize"),
    group:
        "kernels"
    run:
        build.run("vectorize", wildcards)


rule bufferize:
    """From tensors to global, workgroup and private memory."""
    input:
        build.file("3-vectorize.mlir"),
        build.key("bufferize"),
    output:
        build.file("4-bufferize.mlir"),
    log:
        build.log("bufferize"),
    group:
        "kernels"
    run:
        build.run("bufferize", wildcards)


rule distribute:
    """Write one thread's program: ids, layouts, matrix instructions and barriers."""
    input:
        build.file("4-bufferize.mlir"),
        build.key("distribute"),
    output:
        build.file("5-distribute.mlir"),
    log:
        build.log("distribute"),
    group:
        "kernels"
    run:
        build.run("distribute", wildcards)


rule address:
    """Make address arithmetic explicit, narrow it and hoist it; check the resources."""
    input:
        build.file("5-distribute.mlir"),
        build.key("address"),
    output:
        build.file("6-address.mlir"),
    log:
        build.log("address"),
    group:
        "kernels"
    run:
        build.run("address", wildcards)


rule llvm:
    """Expand math and narrow types; leave only llvm and nvvm or rocdl."""
    input:
        build.file("6-address.mlir"),
        build.key("llvm"),
    output:
        build.file("7-llvm.mlir"),
    log:
        build.log("llvm"),
    group:
        "kernels"
    run:
        build.run("llvm", wildcards)


rule spirv:
    """Vulkan: expand math and narrow types; leave only the spirv dialect."""
    input:
        build.file("6-address.mlir"),
        build.key("spirv"),
    output:
        build.file("7-spirv.mlir"),
    log:
        build.log("spirv"),
    wildcard_constraints:
        target=build.targets("vulkan"),
    group:
        "kernels"
    run:
        build.run("spirv", wildcards)
