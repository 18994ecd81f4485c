"""`snakemake report`: a static site about a build.

page.py is the cached job for one kernel: its stages' text (listings.py, with sections.py, imported.py,
tracing.py and colouring.py) and its figures (facts.py, with flow.py and tiles.py). site.py joins the pages to
the checks' results (entries.py, rows.py), times (times.py) and another build (comparison.py), and adds
assets/.
"""
