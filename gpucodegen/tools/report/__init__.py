"""`snakemake report`: a static site about a build.

page.py is the cached job for one kernel: its stages' text (listings.py) and its figures (facts.py, with
flow.py, tiles.py and work.py). site.py joins the pages to the checks' results (entries.py), and adds assets/.
"""
