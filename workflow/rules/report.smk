# `snakemake report`; see docs/guides/inspect.md.

paging = build.check(
    "page",
    reads=["source.mlir", "[0-7]-*.mlir", "kernel.*", "locations.json", "launch.json", "constants/*.bin"],
    run="gpucodegen.tools.report.page:run_job",
    options="gpucodegen.tools.report.options:PageOptions",
)
site = build.finale(
    "report",
    run="gpucodegen.tools.report.site:write_site",
    options="gpucodegen.tools.report.options:ReportOptions",
)


rule report:
    """Write a site about the build, failed kernels included, to report/ in the output folder."""
    input:
        site.begin,
        paging.files,
        lambda wildcards: profiling.files(wildcards, emulated_only=True) if site.options.counters else [],
    localrule: True


rule page_kernel:
    """Colour, compare and describe one kernel's stages."""
    input:
        build.file("launch.json"),
        paging.key,
    output:
        paging.file,
    log:
        paging.log,
    group:
        "kernels"
    run:
        paging.run(wildcards)
