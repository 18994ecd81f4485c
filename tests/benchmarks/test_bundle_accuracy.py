"""The bundle's measure passes other orders of summation, and nothing that is really wrong."""

import re

import pytest
from commands import ROOT

DTYPES = ["bfloat16", "float16", "float32", "float64"]
SHAPES = (16, 8192), (8192, 16)
KERNELS = sorted(file.relative_to(ROOT / "kernels").with_suffix("") for file in ROOT.glob("kernels/*/*.mlir"))


@pytest.fixture
def expect(torch):
    from benchmarks.bundle.accuracy import Expected
    from benchmarks.bundle.exact import InFloat64

    torch.manual_seed(0)

    def expected(function, *inputs):
        (exact,) = InFloat64().evaluate(function, inputs)
        return Expected(exact, function(*inputs), max(inputs[0].shape))

    return expected


@pytest.fixture(params=DTYPES)
def operands(torch, expect, request):
    return [torch.empty(shape, dtype=getattr(torch, request.param)).uniform_(-1, 1) for shape in SHAPES]


def summed_in_order(torch, a, b):
    wide = torch.promote_types(a.dtype, torch.float32)
    products = (a.to(wide)[:, :, None] * b.to(wide)).numpy()
    return torch.from_numpy(products.cumsum(axis=1)[:, -1]).to(a.dtype)


def test_a_serial_sum_passes_and_one_dropped_term_fails(torch, expect, operands):
    a, b = operands
    expected = expect(torch.mm, a, b)
    assert expected.judge(summed_in_order(torch, a, b)).problem is None
    assert expected.judge(summed_in_order(torch, a[:, :-1], b[:-1])).problem


@pytest.mark.parametrize("error", [float("nan"), float("inf"), 2.0])
def test_one_wrong_element_is_named(torch, expect, operands, error):
    result = torch.mm(*operands)
    result[3, 5] += error
    assert (
        "1 of 256 elements wrong; the first, at [3, 5]" in expect(torch.mm, *operands).judge(result).problem
    )


def test_tf32_does_not_pass_for_f32(torch, expect):
    a, b = (torch.rand(shape) - 0.5 for shape in SHAPES)
    assert expect(torch.mm, a, b).judge(a.half().float() @ b.half().float()).problem


def test_a_single_rounding_must_be_the_same(torch, expect):
    x = torch.rand(2**20)
    expected = expect(lambda x: x.bfloat16(), x)
    assert expected.judge(x.bfloat16()).problem is None
    assert expected.judge((x.view(torch.int32) & -65536).view(torch.float32).bfloat16()).problem


def test_a_copy_must_be_exact_and_of_the_same_type(torch, expect):
    x = torch.rand(50)
    assert expect(torch.clone, x).judge(x.nextafter(x + 1)).problem
    assert "where PyTorch's is torch.float32[50]" in expect(torch.clone, x).judge(x.double()).problem


def test_a_peer_that_is_far_off_sets_no_limit(torch, expect):
    with pytest.raises(ValueError, match="PyTorch is itself"):
        expect(lambda x: x + x.element_size(), torch.rand(50))


@pytest.mark.parametrize("name", [str(name) for name in KERNELS])
def test_each_reference_has_its_kernels_signature(torch, name):
    """On the meta device, where tensors have shapes but no data."""
    from benchmarks.bundle.builds import dtype_of
    from benchmarks.bundle.exact import InFloat64, as_tuple
    from benchmarks.references import REFERENCES

    header = re.search(r"@main\((.*?)\)\s*->(.*?)\{\s*\n", (ROOT / f"kernels/{name}.mlir").read_text(), re.S)
    arguments, results = (
        [
            ([int(size) if size != "?" else None for size in sizes.split("x")[:-1]], dtype_of(type))
            for sizes, type in re.findall(r"(?:tensor<|: )((?:[\d?]+x)*)(b?[fi]\d\w*)", part)
        ]
        for part in header.groups()
    )
    reference = REFERENCES[name]
    inputs = [reference.make_input(index, *argument, "meta") for index, argument in enumerate(arguments)]
    eager, exact = as_tuple(reference.function(*inputs)), InFloat64().evaluate(reference.function, inputs)
    for (shape, dtype), ours, wide in zip(results, eager, exact, strict=True):
        assert [size or actual for size, actual in zip(shape, ours.shape, strict=True)] == list(ours.shape)
        assert (ours.dtype, wide.shape) == (dtype, ours.shape)
        assert wide.dtype == (torch.float64 if dtype.is_floating_point else dtype)
