# Compiles every kernel for every target. The settings are in configs/config.yaml; see docs/guides/build.md.

from gpucodegen.build.workflow.rules import Build

build = Build(workflow, config)


wildcard_constraints:
    target=build.targets(),


rule all:
    """Compile every kernel for every target."""
    input:
        build.everything,


for rule_file in build.rule_files():

    include: rule_file
