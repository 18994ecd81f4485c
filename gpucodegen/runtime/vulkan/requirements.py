"""Refuses a built folder whose kernels count on something that wgpu or the device does not give."""

from collections.abc import Collection

from gpucodegen.errors import UserError
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import Dispatch
from gpucodegen.runtime.vulkan.driver import VulkanDriver
from gpucodegen.runtime.vulkan.spirv_binary import COOPERATIVE_MATRIX, FLOAT64, INT64, SHUFFLE

_FEATURES = {
    FLOAT64: ("shader-f64", "f64: build it for a target without +float64"),
    INT64: ("shader-int64", "i64, which every kernel may use"),
    SHUFFLE: ("subgroup", "subgroup shuffles"),
}


def check_loadable(folder: BuiltFolder, capabilities: Collection[int]) -> None:
    remedy = "run it through Vulkan yourself, or build it for a target without that"
    if COOPERATIVE_MATRIX in capabilities:
        raise UserError(f"{folder.path} uses cooperative_matrix, which wgpu cannot load: {remedy}")
    if "+no_contraction" in folder.plan["machine"]["features"]:
        raise UserError(f"{folder.path} counts on +no_contraction, which wgpu drops: {remedy}")


def check_device(folder: BuiltFolder, capabilities: Collection[int], driver: VulkanDriver) -> None:
    refusal = f"{folder.path} cannot run on {driver.name}, which has no"
    for capability, (feature, what) in _FEATURES.items():
        if capability in capabilities and feature not in driver.features:
            raise UserError(f"{refusal} {what}")
    if "+fused_fma" in folder.plan["machine"]["features"] and not driver.fuses_fma:
        raise UserError(f"{refusal} fused FMA: build it for a target without +fused_fma")
    for dispatch in folder.plan["dispatches"]:
        _check_limits(dispatch, driver)


def _check_limits(dispatch: Dispatch, driver: VulkanDriver) -> None:
    def check(needed: int, what: str, present: int, key: str) -> None:
        if needed > present:
            raise UserError(
                f"{dispatch['name']} needs {needed} {what}, and {driver.name} has {present}: "
                f"build it for a target whose {key} is at most {present}"
            )

    if "subgroup_size" in dispatch:
        check(dispatch["subgroup_size"], "threads in a subgroup", driver.subgroup_size, "warp_size")
    threads = min(
        driver.limits[f"max-compute-{limit}"] for limit in ("workgroup-size-x", "invocations-per-workgroup")
    )
    check(dispatch["block"][0], "threads in a workgroup", threads, "max_threads")
    room = driver.limits["max-compute-workgroup-storage-size"]
    check(dispatch["shared_bytes"], "bytes of workgroup memory", room, "max_shared_bytes")
