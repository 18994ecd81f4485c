"""`gpucodegen explain` names the very file or key."""

from commands import write


def test_each_cause_is_named_with_the_folders_that_it_outdates(toy):
    for kernel in ("edited", "deleted", "gone", "same"):
        toy.kernel(kernel)
    toy.kernel("bad", "bad", "tile: raise CompileError('too wide')")
    toy.tune("b", threads=64)
    toy.snakemake("--config", "job_per=kernel", fails=True)
    toy.kernel("a", "a again")
    toy.kernel("new")
    toy.tune("b", threads=128)
    write(toy / "build/sm_90/edited/2-tile.mlir", "mine")
    (toy / "build/sm_90/deleted/kernel.ll").unlink()
    (toy / "kernels/gone.mlir").unlink()
    before = toy.built()

    assert toy.gpucodegen("explain").splitlines() == [
        "build/sm_90/deleted/kernel.ll is missing",
        "  build/sm_90/deleted comes from the cache",
        "build/sm_90/edited/2-tile.mlir has changed",
        "  build/sm_90/edited compiles from vectorize",
        "configs/tuning/b.yaml: b: sm_90: main_0: threads: 64 -> 128",
        "  build/sm_90/b compiles from configure",
        "kernels/a.mlir has changed",
        "  build/sm_90/a compiles from import",
        "not built yet",
        "  build/sm_90/new compiles from import",
        "the kernel's source is gone",
        "  build/sm_90/gone is removed",
        "the tile stage failed last time: kernels/bad.mlir:1:1: too wide",
        "  build/sm_90/bad compiles from tile",
        "6 to rebuild, 1 up to date",
    ]
    assert toy.built() == before


def test_code_targets_settings_and_tools_are_named(toy):
    flags = ("kernels", "--target", "gfx942")
    toy.gpucodegen("build", *flags, "--job-per", "kernel")
    assert toy.gpucodegen("explain", *flags) == "0 to rebuild, 2 up to date\n"
    toy.set_stage("llvm", 1)
    toy.set_linker("20.1")
    toy.replace("configs/targets/gfx942.yaml", "max_threads: 1024", "max_threads: 512")

    lines = toy.gpucodegen("explain", *flags, "--config", "shared_memory_limit=64").splitlines()

    assert [line for line in lines if not line.startswith(" ")] == [
        "configs/targets/gfx942.yaml: max_threads: 1024 -> 512",
        "gpucodegen/compiler/stages/llvm.py has changed",
        "the setting shared_memory_limit: null -> 64",
        "the version of linker: LLD 19.0 -> LLD 20.1",
        "2 to rebuild, 0 up to date",
    ]
