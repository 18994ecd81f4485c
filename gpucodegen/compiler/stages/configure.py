"""Stage 1: merge equal dispatches, choose each one's pipeline and sizes, and write them on it."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import starmap

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch, dispatches_of
from gpucodegen.compiler.analysis.dispatch_form import require_dispatch_form
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.digest import digest_of
from gpucodegen.compiler.ir.module import fresh_context, parsed, printed, source_name
from gpucodegen.compiler.pipelines.deduplication import deduplicate
from gpucodegen.compiler.pipelines.directed.choice import directed_config
from gpucodegen.compiler.pipelines.fusion.launches import fuse_launches
from gpucodegen.compiler.pipelines.refitting import refitted, without_fused_work
from gpucodegen.compiler.pipelines.scalar.parallel_loops import asked_by
from gpucodegen.compiler.pipelines.selection import select
from gpucodegen.compiler.pipelines.source_tuning import source_tuning
from gpucodegen.compiler.pipelines.variants import configure_with_variants, launch_variants
from gpucodegen.compiler.stages.parts.mlir import Identity, ModuleText, joined, without_identity
from gpucodegen.compiler.stages.parts.naming import STAND_IN, each_named
from gpucodegen.compiler.stages.per_dispatch import rewrite_each
from gpucodegen.errors import CompileError
from gpucodegen.formats.options import Options
from gpucodegen.formats.stage import WARNING, Division, Files, Job, Part
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning, entries_by_dispatch, imported_name, merged_name
from gpucodegen.runtime.plan import Function, HostStep, every_step

_IMPORTED, _CONFIGURED = "0-import.mlir", "1-configure.mlir"
_CHOOSER = "chooser.json"  # Of a part: the host step that chooses among its variants.

Plan = list[Function]
Entries = dict[str, list[str]]  # By dispatch, the names of its entries, which all choose the same.


def run(job: Job) -> Files:
    with parsed(job.inputs[_IMPORTED]) as module:
        plan, entries, tuning = _deduplicated(module, job)
        choosers = _configure_each(module, job, _chosen(job.tuning, entries))
        attributes.put(module.operation, attributes.PLAN, _completed(plan, choosers, tuning, entries))
        return {_CONFIGURED: printed(module)}


def run_part(job: Job) -> Files:
    with parsed(job.inputs[_IMPORTED]) as module:
        (chooser,) = _configure_each(module, job, job.tuning).values()
        return {_CONFIGURED: printed(module), _CHOOSER: json.dumps(chooser).encode()}


def divide(job: Job) -> Division | None:
    if not (text := ModuleText.of(job.inputs[_IMPORTED].decode())) or len(text.ops) < 2:
        return None
    with parsed(job.inputs[_IMPORTED]) as module:
        plan, entries, tuning = _deduplicated(module, job)
        attributes.put(module.operation, attributes.PLAN, [])
        text = ModuleText.of(printed(module).decode())
    if not (modules := text and text.each_alone(text.ops)):
        return None
    texts, identities = zip(*starmap(without_identity, modules.items()), strict=True)
    tunings: dict[str, dict[str, Tuning]] = defaultdict(dict)
    for name, entry in _chosen(job.tuning, entries).items():
        tunings[general := imported_name(name)][STAND_IN + name.removeprefix(general)] = entry
    parts = [Part({_IMPORTED: text}, tunings[name]) for name, text in zip(modules, texts, strict=True)]
    return Division(parts, partial(_join, plan, identities, tuning, entries))


def _join(
    plan: Plan,
    identities: Sequence[Identity],
    tuning: Mapping[str, Tuning],
    entries: Entries,
    made: Sequence[Files],
) -> Files:
    names = [identity.name for identity in identities]
    choosers = dict(zip(names, map(json.loads, each_named(_CHOOSER, names, made)), strict=True))
    in_mlirs_order = json.loads(json.dumps(_completed(plan, choosers, tuning, entries), sort_keys=True))
    with fresh_context():
        return joined(f"#plan = {attributes.pretty(in_mlirs_order)}", identities, _CONFIGURED, made)


def _deduplicated(module: ir.Module, job: Job) -> tuple[Plan, Entries, dict[str, Tuning]]:
    plan = attributes.get(module.operation, attributes.PLAN)
    fuse_launches(module, plan, job.target, job.options, set(map(imported_name, _placed(module, job))))
    placed, kept = _placed(module, job), without_fused_work(job.tuning, module)
    tuning = {dispatch: job.tuning[name] for dispatch, name in placed.items()}
    merged, entries = deduplicate(module, plan, tuning, job.options.keep_apart), Entries()
    for dispatch, name in placed.items():
        agreeing = entries.setdefault(merged_name(dispatch, merged), [])
        if all(job.tuning[other].given() == job.tuning[name].given() for other in agreeing):
            agreeing.append(name)
    return plan, entries, kept


def _placed(module: ir.Module, job: Job) -> dict[str, str]:
    has_digests = any(entry.digest for entry in job.tuning.values())
    digests = {each.name: digest_of(each.function) for each in dispatches_of(module) if has_digests}
    return entries_by_dispatch(job.tuning, digests)


def _chosen(tuning: Mapping[str, Tuning], entries: Entries) -> dict[str, Tuning]:
    return {dispatch: Tuning(**tuning[names[0]].given()) for dispatch, names in entries.items()}


def _configure_each(module: ir.Module, job: Job, chosen: Mapping[str, Tuning]) -> dict[str, HostStep]:
    """An entry in a tuning file takes the place of all that the source's ops choose."""
    target, choosers = job.options.applied_to(job.target), dict[str, HostStep]()

    def configure(dispatch: Dispatch) -> bool:
        tuning = (chosen[dispatch.name], None) if dispatch.name in chosen else source_tuning(dispatch)
        return _configure(dispatch, target, job.options, *tuning)

    def with_variants(dispatch: Dispatch) -> None:
        choosers[dispatch.name] = configure_with_variants(dispatch, configure, target)

    rewrite_each(module, require_dispatch_form)
    rewrite_each(module, with_variants)
    return choosers


def _completed(
    plan: Plan, choosers: Mapping[str, HostStep], tuning: Mapping[str, Tuning], entries: Entries
) -> Plan:
    """With the launches of the variants. Only now is it known which entries have found no dispatch."""
    for function in plan:
        launch_variants(function["steps"], choosers)
    names = [step["dispatch"] for step in every_step([*choosers.values()]) if step["kind"] == "launch"]
    for unused in sorted(tuning.keys() - {entry for name in names for entry in entries.get(name, ())}):
        if not tuning[unused].digest:
            raise CompileError(f"its tuning names the dispatch {unused}; use one of {', '.join(names)}")
        print(
            f"{WARNING}the tuning entry {unused} is passed over: the dispatch that it was tuned for "
            "has changed, is gone, or has another entry; tune again"
        )
    return plan


def _configure(dispatch: Dispatch, target: Target, options: Options, tuning: Tuning, op: str | None) -> bool:
    """`op` is the one in the source that gives the tuning. Returns whether the user chose anything."""
    tuning = refitted(dispatch, tuning)
    try:
        directed = directed_config(dispatch, target, tuning)
        is_users = bool(directed or tuning.given())
        asked = tuning if is_users else asked_by(options, dispatch)
        config = directed or select(dispatch, target, options.skip_pipelines, asked)
    except CompileError as error:
        is_general = error.where == source_name(dispatch.function.location)
        raise CompileError(error.message, op if op and is_general else error.where) from None
    attributes.put(dispatch.function, attributes.CONFIG, config.model_dump(exclude_defaults=True))
    return is_users
