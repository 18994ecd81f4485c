# `snakemake profile`; see docs/guides/check.md.

profiling = build.check(
    "profile",
    reads=["1-configure.mlir", "5-distribute.mlir", "kernel.ll", "launch.json", "constants/*.bin"],
    run="gpucodegen.tools.profile.folder:run_job",
    summary="gpucodegen.tools.profile.table:summarize",
    options="gpucodegen.tools.profile.options:ProfileOptions",
)


rule profile:
    """Count what every kernel asks of memory and of the matrix units, and print a table."""
    input:
        profiling.everything,
    localrule: True
    handover: True  # It runs last, and has nothing to log.
    run:
        profiling.conclude()


rule profile_kernel:
    """Write one kernel's counts."""
    input:
        build.file("launch.json"),
        profiling.key,
    output:
        profiling.file,
    log:
        profiling.log,
    group:
        "kernels"
    run:
        profiling.run(wildcards)
