import pytest
from commands import gpucodegen, write
from memory_bound import Built, reduction, window
from programs import Function


def alternating(shape):
    """A reduction that must be taken in order."""
    f, body = Function(), "%y = arith.subf %x0, %r0 : f32\nlinalg.yield %y : f32"
    return f.returning(f.generic("ij->i", [f.argument(shape, "f32")], body, (0, "f32")))


@pytest.mark.long
def test_the_summary_names_the_large_ones_and_why_even_when_up_to_date(tmp_path):
    for name, shape in {"wide": (4096, 512), "long": (1, 100000), "small": (8, 8)}.items():
        write(tmp_path / f"kernels/{name}.mlir", alternating(shape))
    why = "warp_reduction declined, as its reduction must be taken in order [sm_80]"
    for totals in ("3 built", "3 up to date"):
        output = gpucodegen("build", "kernels", "-t", "sm_80", "-c", "1", cwd=tmp_path)
        *lines, last = output[output.index("Large dispatches") :].splitlines()
        assert lines == [
            "Large dispatches in scalar code:",
            f"  long: main_0_reduce fell to base: {why}",
            f"  wide: main_0_reduce fell to distribute: {why}",
        ]
        assert totals in last


@pytest.mark.parametrize(
    "source",
    [
        reduction([8, 1 << 20], [0], "f32"),
        reduction([1 << 20, 10], [1], "f32"),
        reduction([64, 49, 2048], [1], "f16"),
        reduction([64, 256, 196], [0, 2], "f32"),
        window("addf", "nchw", [64, 56, 56, 64], 2, "f16", stride=2),
    ],
    ids=["partial sums", "classes", "global pooling", "batch statistics", "tiling windows"],
)
def test_common_reductions_are_not_among_them(source):
    assert not {"distribute", "base"} & set(Built(source, "sm_90").pipelines)


@pytest.mark.long
def test_a_temporary_that_dwarfs_the_arguments_is_named_with_its_line(tmp_path):
    f = Function()
    x = f.argument((4096, 64), "f16")
    source = f.returning(f.reduce("arith.maximumf", f.contract("mk,nk->mn", x, x, (0, "f32")), [1], 0))
    line = 1 + source[: source.index("linalg.generic")].count("\n")
    write(tmp_path / "kernels/nearest.mlir", source)
    output = gpucodegen("build", "kernels", "-t", "sm_80", "-c", "1", cwd=tmp_path)
    notice = (
        f"nearest: line {line} stores 67 MB, which is 124 times the arguments and results of main [sm_80]"
    )
    assert f"Large temporaries:\n  {notice}\n" in output
