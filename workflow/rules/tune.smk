# `snakemake tune`; see docs/guides/inspect.md.


rule tune:
    """Search for faster configurations, and write the best to the folder of tuning files."""
    localrule: True
    handover: True  # It uses every core, and has nothing to log.
    run:
        build.call(
            "gpucodegen.tools.tune.command:run_rule", "tune", "gpucodegen.tools.tune.options:TuneOptions"
        )
