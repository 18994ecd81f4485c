"""Plain `snakemake` with the real compiler."""

import re

from commands import DOUBLE, ROOT, SQUARE, contents, copy_project, snakemake, with_constant, write

from gpucodegen.build.in_process import compile_in_process

SOFTMAX = (ROOT / "kernels/normalization/softmax_f32.mlir").read_text()


def clean_build(sources):
    return {
        f"{target}/{kernel}/{name}": content
        for target in ("sm_90", "gfx942")
        for kernel, source in sources.items()
        for name, content in compile_in_process(source.encode(), target).items()
    }


def stages_that_ran(project, folder):
    logs = (project / "build/.gpucodegen" / folder).glob("*.log")
    return {log.stem for log in logs if re.search("ran in .* s$", log.read_text())}


def test_a_build_has_the_compilers_bytes_and_stops_where_an_edit_stops_mattering(tmp_path):
    """This process has another folder, hash seed, time zone and history than the build's two workers."""
    project = copy_project(tmp_path)
    sources = {"square": SQUARE, "family/constant": with_constant(), "softmax": SOFTMAX}
    for kernel, source in sources.items():
        write(project / f"kernels/{kernel}.mlir", source)
    output = snakemake("--cores", "2", cwd=project, PYTHONHASHSEED="7", TZ="Asia/Tokyo")
    assert output.endswith("\n6 built, 0 cached, 0 failed\n")
    files = contents(project / "build")
    assert files == clean_build(sources)
    assert files["sm_90/square/kernel.cubin"].startswith(b"\x7fELF")
    assert files["sm_90/square/source.mlir"] == SQUARE.encode()

    sources["square"] = write(project / "kernels/square.mlir", f"// A comment.\n{SQUARE}").read_text()
    with (project / "gpucodegen/compiler/transforms/distribute/__init__.py").open("a") as file:
        file.write("# An edit that changes no IR.\n")
    double = compile_in_process(DOUBLE.encode(), "sm_90", until="tile")["2-tile.mlir"]
    write(project / "build/sm_90/softmax/2-tile.mlir", double.decode())
    snakemake(cwd=project, PYTHONHASHSEED="8")

    assert stages_that_ran(project, "sm_90/square") - {"import", "launch"} == {"distribute"}
    assert stages_that_ran(project, "gfx942/square") - {"import", "launch"} == {"distribute"}
    files, expected = contents(project / "build"), clean_build(sources)
    assert {name.rpartition("/")[0] for name in files if files[name] != expected[name]} == {"sm_90/softmax"}
    assert files["sm_90/softmax/kernel.cubin"] == compile_in_process(DOUBLE.encode(), "sm_90")["kernel.cubin"]
