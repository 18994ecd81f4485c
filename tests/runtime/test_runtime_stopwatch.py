import pytest
from stand_in_gpu import IMAGE
from timed_gpu import TimedGpu
from tiny_folders import addition, write

from gpucodegen.runtime.timing.stopwatch import time_folder

READ = {"kind": "read", "buffer": "sum", "name": "first"}


@pytest.mark.parametrize(("further_steps", "includes_host"), [([], False), ([READ], True)])
def test_a_time_says_whether_the_gpu_waited_for_the_host(
    tmp_path, vendor, driver_libraries, further_steps, includes_host
):
    gpu = TimedGpu(driver_libraries)
    (tmp_path / vendor.binary).write_bytes(IMAGE)
    write(tmp_path, addition(steps=addition()["steps"] + further_steps), target=vendor.target)
    _, timing = time_folder(tmp_path, {"n": 99, "m": 99})
    assert (timing["includes_host"], timing["samples"], gpu.misuses) == (includes_host, 60, [])
