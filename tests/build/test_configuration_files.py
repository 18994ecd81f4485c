from pathlib import Path

import pytest

from gpucodegen.build.inputs.config import load_settings, load_target
from gpucodegen.build.project import CONFIGS
from gpucodegen.errors import UserError
from gpucodegen.formats.options import Options
from gpucodegen.formats.settings import Settings

CHIP = """\
name: chip
vendor: nvidia
chip: sm_87
warp_size: 32
compute_units: 16
max_threads: 1024
max_shared_bytes: 166912
max_registers: 255
max_grid: [2147483647, 65535, 65535]
"""


def error_of(function, *arguments):
    with pytest.raises(UserError) as error:
        function(*arguments)
    return str(error.value)


def test_the_shipped_file_states_every_default():
    assert load_settings() == Settings()
    assert all(f"\n{key}:" in (CONFIGS / "config.yaml").read_text() for key in Settings.model_fields)


def test_later_overrides_win_and_lists_may_use_commas():
    settings = load_settings(
        ("file", {"targets": ["gfx90a"], "kernels": 2024, "shared_memory_limit": 1024}),
        ("flag", {"targets": "sm_80, gfx942", "skip_pipelines": "vectorize", "out": "~/built"}),
    )
    assert settings.targets == ("sm_80", "gfx942")
    assert (settings.kernels, settings.out) == (Path("2024"), Path.home() / "built")
    assert settings.options == Options(shared_memory_limit=1024, skip_pipelines=("vectorize",))


@pytest.mark.parametrize(
    ("values", "start", "allowed"),
    [
        ({"target": "sm_90"}, "target: unknown key", "(did you mean targets?)"),
        ({"targets": "sm_9"}, "targets: unknown target 'sm_9'", "gfx942, "),
        ({"targets": []}, "targets: ", "Names of known targets"),
        ({"skip_pipelines": ["base", "fast"]}, "skip_pipelines[1]: ", "'matmul_mma_sync'"),
        ({"shared_memory_limit": "48k"}, "shared_memory_limit: ", "integer"),
        ({"shared_memory_limit": False}, "shared_memory_limit: ", "a number"),
        ({"format": 2}, "format: ", "should be 1, not 2"),
        ({"out": None}, "out: ", "a folder's path"),
        ({"cache_limit": "big"}, "cache_limit: ", "Such as 5GB"),
        ({"job_per": "file"}, "job_per: ", "'stage' or 'kernel'"),
    ],
)
def test_a_bad_setting_names_its_origin_its_key_and_what_is_allowed(values, start, allowed):
    message = error_of(load_settings, ("mine.yaml", values))
    assert message.startswith(f"mine.yaml: {start}")
    assert allowed in message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_target_is_one_file_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "chip.yml").write_text(CHIP, encoding=encoding, newline="\r\n")
    assert load_target("chip.yml", tmp_path).max_shared_bytes == 166912


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("vendor: nvidia", "vendor: intel", ": vendor: should be 'nvidia', 'amd', 'cpu' or 'vulkan', not"),
        ("warp_size: 32\n", "", ": warp_size: missing"),
        ("name: chip", "name: sm_90", ": name: should be the file's name, 'chip', not 'sm_90'"),
        ("chip: sm_87", "chip: sm_87\nchip: sm_80", ":4:1: not valid YAML: chip is set twice"),
        ("vendor", "  vendor", ":2:9: not valid YAML"),
        (CHIP, "- a list", ": expected lines of the form `key: value`"),
    ],
)
def test_a_bad_target_names_its_file(tmp_path, old, new, expected):
    file = tmp_path / "chip.yaml"
    file.write_text(CHIP.replace(old, new))
    assert error_of(load_target, str(file)).startswith(f"{file}{expected}")
