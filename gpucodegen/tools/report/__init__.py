"""`snakemake report`: a static site about a build. A cached job makes each kernel's page."""
