"""The rewrites that pipelines are composed from, a package for each stage."""
