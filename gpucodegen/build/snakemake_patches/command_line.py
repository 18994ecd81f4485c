"""Running Snakemake's command line in this process, without its line that announces the profile.

`snakemake.api` reads no profile. `snakemake.cli.main` prints that line whatever --quiet says, so this calls
its two halves.
"""

import io
from contextlib import redirect_stderr

from snakemake.cli import args_to_api, parse_args


def run_snakemake(*words: str) -> bool:
    """Whether it succeeded."""
    with redirect_stderr(io.StringIO()):
        parser, arguments = parse_args(list(words))
    return bool(args_to_api(arguments, parser))
