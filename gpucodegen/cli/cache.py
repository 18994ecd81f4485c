"""`gpucodegen cache`."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

import typer

from gpucodegen.cli import flags


class Action(StrEnum):
    show = "show"
    prune = "prune"
    clear = "clear"


def cache(
    action: Annotated[
        Action, typer.Argument(help="prune removes the least recently used entries, down to the limit.")
    ] = Action.show,
    limit: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Such as 500MB. By default the setting cache_limit.")
    ] = None,
    configfile: flags.ConfigFile = None,
    config: flags.Config = None,
) -> None:
    """Show, prune or clear the results that builds share."""
    from gpucodegen.build.cache.store import Store
    from gpucodegen.formats.settings import readable_size

    store = Store.of(flags.settings_from(configfile, config, cache_limit=limit))
    if action != Action.show:
        removed = store.prune(store.limit if action == Action.prune else 0)
        print(f"removed  {len(removed)} entries, {readable_size(sum(entry.size for entry in removed))}")
    entries = store.entries()
    print(f"folder   {store.folder}")
    print(f"entries  {len(entries)}")
    print(f"size     {readable_size(sum(entry.size for entry in entries))} of {readable_size(store.limit)}")
    if entries:
        print(f"oldest   last used {datetime.fromtimestamp(entries[0].last_used):%Y-%m-%d %H:%M}")
