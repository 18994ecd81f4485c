# With `job_per: kernel`, this one rule takes the place of those in mlir.smk and binaries.smk.


rule kernel:
    """Run all of a kernel's stages that are out of date."""
    input:
        build.key(),
    # The other files depend on the vendor.
    output:
        build.file("launch.json"),
    log:
        build.log("launch"),
    group:
        "kernels"
    run:
        build.run_every_stage(rule, wildcards)
