"""Kernels, YAML and target names as people save and type them."""

import json
import unicodedata

import pytest
from commands import ROOT, SQUARE
from directed import EXAMPLES

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.build.inputs import yaml_files
from gpucodegen.build.inputs.config import load_target
from gpucodegen.build.inputs.tuning import TuningFiles
from gpucodegen.build.inputs.yaml_files import read_yaml
from gpucodegen.compiler.frontend.source.text import DEEPEST
from gpucodegen.errors import CompileError, UserError
from gpucodegen.formats.beside import ROUTINES, SCHEDULE
from gpucodegen.formats.tuning import Tuning

TUNING = "format: 1\nkernels:\n  café:\n    sm_90:\n      main_0_elementwise:\n        threads: 64\n"
WAYS = {
    "bom": lambda text, _: text.encode("utf-8-sig"),
    "crlf": lambda text, _: text.replace("\n", "\r\n").encode(),
    "cr": lambda text, _: text.replace("\n", "\r").encode(),
    "no final newline": lambda text, comment: f"{text}{comment} the end".encode(),
    "accents": lambda text, comment: f'{comment} Größe, "données\n{text}'.encode(),
    "lit": lambda text, comment: (
        f"{comment} RUN: x | FileCheck %s\n{comment} -----\n{text}{comment} -----\n".encode()
    ),
}


def stage(name, source, **beside):
    return compile_in_process(source, "sm_90", beside=beside, until=name)


def error_of(function, *arguments):
    with pytest.raises(UserError) as caught:
        function(*arguments)
    return str(caught.value)


@pytest.mark.parametrize("way", WAYS)
def test_a_kernel_and_its_tuning_however_they_were_saved(way, tmp_path):
    assert (
        stage("import", WAYS[way](SQUARE, "//"))["0-import.mlir"]
        == stage("import", SQUARE.encode())["0-import.mlir"]
    )
    (tmp_path / "mine.yaml").write_bytes(WAYS[way](TUNING, "#"))
    assert TuningFiles(tmp_path, []).entries("café", "sm_90") == {"main_0_elementwise": Tuning(threads=64)}


@pytest.mark.parametrize(
    ("kernel", "name", "comment"), [("scheduled_matmul", SCHEDULE, "//"), ("argmax", ROUTINES, ";")]
)
def test_files_beside_a_kernel_as_windows_saves_them(kernel, name, comment):
    source = (EXAMPLES / f"{kernel}.mlir").read_bytes()
    text = (EXAMPLES / name.replace("source", kernel)).read_text()
    saved = f"{comment} Größe\n{text}".replace("\n", "\r\n").encode("utf-8-sig").rstrip()
    clean, messy = (stage("optimize", source, **{name: each})["kernel.ll"] for each in (text.encode(), saved))
    assert clean == messy


def test_accents_in_names(tmp_path):
    plan = json.loads(stage("launch", SQUARE.replace("@main", '@"größe"').encode())["launch.json"])
    assert plan["functions"][0]["name"] == "größe"
    (tmp_path / "mine.yaml").write_text(TUNING.replace("sm_90", "SM90a"))
    assert TuningFiles(tmp_path, []).entries(unicodedata.normalize("NFD", "café"), "sm_90")


@pytest.mark.parametrize(
    ("source", "cause", "line"),
    [
        (b"", "this file is empty", 1),
        (b"\xef\xbb\xbf \r\n", "this file is empty", 1),
        (b"// RUN: true\n// -----\n", "holds only comments", 1),
        (b"module {}", "no public function", None),
        (("\n" + SQUARE.replace("@main", '@"größe"')).encode("cp1252"), "not UTF-8", 2),
        (b"\xef\xbb\xbf\r\n\r\n// Gr\xf6\xdfe", "not UTF-8", 3),
        (SQUARE.encode("utf-16"), "not UTF-8", 1),
        (("// é\n\u00a0" + SQUARE).encode(), "U.00A0 NO-BREAK SPACE", 2),
        (b"module { func.func @f() { return } }\n" * 2, "another module of this file has a public @f", 2),
        (b"func.func @f(%x: tensor<4000000000x4000000000xf32>) { return }", "too many elements", 1),
        (b"// (\n#a = " + b"[" * 10**6, f"more than {DEEPEST} deep", 2),
        (b"!t = " + b"tuple<" * 10**5, f"more than {DEEPEST} deep", 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_kernel_that_cannot_be_read_says_why(source, cause, line):
    with pytest.raises(CompileError, match=cause) as caught:
        stage("import", source)
    assert (caught.value.where or [None])[0] == line


def test_nesting_up_to_the_limit_is_taken():
    deep = "[" * (DEEPEST - 1) + "]" * (DEEPEST - 1)
    assert stage("import", SQUARE.replace(" {", f" attributes {{user.deep = {deep}}} {{", 1).encode())


ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a: 1\nb:\n  c: 1\n  'c': 2\n", ":4:3: not valid YAML: c is set twice, first on line 3"),
        (b"a: " + b"[" * 10**4, "nests more than 32 deep"),
        (ALIASES.encode(), "more than 2,000,000 values"),
        (b"a: &a [*a]", "more than 2,000,000 values"),
        (b"#" * (yaml_files.LARGEST_BYTES + 1), "is over 16 MB"),
        ("out: größe".encode("cp1252"), "a.yaml: not readable as text; save it as UTF-8"),
        (b"a:\n\tb: 1", ":2:1: not valid YAML: found character '\\t'"),
        (b"out: 2024-13-45", "not valid YAML"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_yaml_that_cannot_be_read_says_why(content, cause, tmp_path):
    (tmp_path / "a.yaml").write_bytes(content)
    assert cause in error_of(read_yaml, tmp_path / "a.yaml")


def test_empty_and_misspelt_yaml(tmp_path):
    (file := tmp_path / "chip.yaml").write_text("# Later.\n")
    assert read_yaml(file) == {}
    assert "chip.yaml: is empty" in error_of(load_target, str(file))
    assert "chip.yaml: is empty" in error_of(TuningFiles, tmp_path, [])
    file.write_text((ROOT / "configs/targets/sm_90.yaml").read_text().replace("partitions:", "partitons:"))
    assert "unit: partitons: unknown key" in (message := error_of(load_target, str(file)))
    assert "(did you mean partitions?)" in message


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("sm_90", ["SM_90", "sm90", "sm_90a", "SM90A", "sm-90", "compute_90", " sm_9.0"]),
        ("sm_120", ["sm120", "sm_120a"]),
        ("gfx942", ["GFX942", "gfx942:xnack-", "gfx942:sramecc+:xnack+", "amdgcn-amd-amdhsa--gfx942"]),
        ("gfx90a", ["GFX90A", "gfx90a:xnack-"]),
    ],
)
def test_spellings_of_a_target(name, spellings):
    assert {load_target(each).name for each in spellings} == {name}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("sm_80a", "sm_80"),
        ("gfx942:wavefrontsize32", "gfx942"),
        ("NVIDIA H100", "sm_90"),
        ("MI300X", "gfx942"),
    ],
)
def test_any_other_name_gets_a_suggestion(typed, meant):
    assert f"(did you mean {meant}?)" in error_of(load_target, typed)
