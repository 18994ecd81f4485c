"""Training through torch.compile: both passes and the optimiser's step."""

import copy
import json

import pytest

torch = pytest.importorskip("torch", reason="needs PyTorch")
from against_eager import compiled, dispatches, plans  # noqa: E402
from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

from benchmarks.models.trained import ResNet, Transformer  # noqa: E402
from gpucodegen.jit.torch import training_ops  # noqa: E402

long = pytest.mark.long


@pytest.fixture(autouse=True)
def _with_gradients(fresh_pytorch, left_to_pytorch):
    with torch.enable_grad():
        yield


def leaves(*shapes, dtype=torch.float32):
    return [torch.randn(each).to(dtype).requires_grad_() for each in shapes]


def with_gradients(function, *arguments):
    result = function(*arguments)
    upstream = torch.randn(result.shape, generator=torch.Generator().manual_seed(1)).to(result.dtype)
    return result, *torch.autograd.grad(result, [each for each in arguments if each.requires_grad], upstream)


def gradients_agree(function, *arguments, ours=None, tolerance=1e-4):
    actual, expected = (with_gradients(each, *arguments) for each in (ours or compiled(function), function))
    torch.testing.assert_close(actual, expected, atol=tolerance, rtol=tolerance, equal_nan=True)
    assert actual[0].stride() == expected[0].stride()


def launches(plan):
    return [step["dispatch"] for step in plan["functions"][0]["steps"] if step["kind"] == "launch"]


def losses(model, batch, steps, wrap=lambda function: function, autocast=False, **optimizer_settings):
    model = copy.deepcopy(model)
    optimizer, found = torch.optim.AdamW(model.parameters(), 3e-3, **optimizer_settings), []
    forward, step = wrap(model), wrap(lambda: optimizer.step())
    places = [each.data_ptr() for each in model.parameters()]
    for _ in range(steps):
        optimizer.zero_grad()
        with torch.autocast("cpu", enabled=autocast):
            loss = forward(*batch)
        loss.backward()
        step()
        found.append(loss.item())
    assert places == [each.data_ptr() for each in model.parameters()]
    return found


def transformer():
    return Transformer(vocabulary=50, width=32, heads=2, layers=1), (torch.randint(50, (2, 33)),)


def resnet():
    return ResNet(widths=(8, 16), classes=5), (torch.randn(4, 3, 32, 32), torch.randint(5, (4,)))


@long
@pytest.mark.parametrize(("make", "foreach"), [(transformer, False), (resnet, True)])
def test_twenty_steps_follow_eagers_loss(make, foreach, left_to_pytorch):
    model, batch = make()
    expected = losses(model, batch, 20, foreach=foreach)
    assert losses(model, batch, 20, compiled, foreach=foreach) == pytest.approx(expected, rel=2e-3)
    assert expected[-1] < expected[0] * 0.7 and not left_to_pytorch()


@long
@pytest.mark.parametrize(("make", "target"), [(transformer, "sm_90"), (resnet, "gfx942")])
def test_a_step_on_the_emulator_under_autocast(make, target, tmp_path, left_to_pytorch):
    model, batch = make()
    actual = losses(
        model, batch, 2, lambda each: compiled(each, target=target, out=tmp_path), True, foreach=True
    )
    assert actual == pytest.approx(losses(model, batch, 2, autocast=True), rel=1e-2)
    assert not left_to_pytorch() and {"distribute", "base"}.isdisjoint(
        d["pipeline"] for d in dispatches(tmp_path)
    )


@pytest.mark.parametrize(
    ("target", "key_heads", "mask"),
    [
        ("sm_90", 2, "causal"),
        pytest.param("gfx942", 4, "padding", marks=long),
        pytest.param("sm_80", 1, "bias", marks=long),
        pytest.param("cpu", 2, "padding", marks=long),
    ],
)
def test_attention_stores_no_scores(target, key_heads, mask, tmp_path, left_to_pytorch):
    shown = (torch.rand(1, 1, 80, 80) > 0.3).index_fill(2, torch.tensor(3), False)
    given = {"padding": shown, "bias": torch.randn(4, 80, 80).half()}.get(mask)

    def attend(q, k, v):
        q, k, v = (each.transpose(1, 2) for each in (q, k, v))
        return functional.scaled_dot_product_attention(
            q, k, v, given, is_causal=given is None, enable_gqa=True
        )

    operands = leaves(*((1, 80, heads, 32) for heads in (4, key_heads, key_heads)), dtype=torch.float16)
    gradients_agree(attend, *operands, ours=compiled(attend, target=target, out=tmp_path), tolerance=5e-3)
    assert not left_to_pytorch()
    if target != "cpu":
        names = sorted(
            each["name"].split("_", 2)[2] for each in dispatches(tmp_path) if "attention" in each["name"]
        )
        assert names == ["attention", "attention_gradient", "attention_gradient"]


@long
@pytest.mark.parametrize("target", ["cpu", "sm_80"])
def test_a_row_that_a_finite_mask_hides_whole_has_the_gradient_of_a_mean(target):
    bias = torch.zeros(16, 16).index_fill(0, torch.tensor(3), torch.finfo().min)

    def attend(q, k, v):
        return functional.scaled_dot_product_attention(q, k, v, bias)

    operands = leaves((1, 2, 16, 8), (1, 2, 16, 8), (1, 2, 16, 4))  # Eager's own fused kernel is wrong there.
    gradients_agree(attend, *operands, ours=compiled(attend, target=target))


@long
def test_a_checkpoint_drops_the_same_elements_again():
    def block(x):
        return functional.dropout(x.exp(), 0.5).square() * torch.rand_like(x)

    (x,) = leaves((9, 8))
    result = compiled(lambda x: checkpoint(block, x, use_reentrant=False))(x)
    torch.testing.assert_close(torch.autograd.grad(result.sum(), x)[0], 2 * result)


@long
def test_a_gradient_that_torch_func_takes():
    gradient, arguments = torch.func.grad(functional.cross_entropy), (torch.randn(5, 7), torch.arange(5))
    torch.testing.assert_close(compiled(gradient)(*arguments), gradient(*arguments))


def test_the_generator_gives_the_published_philox_words():
    """The known answer of Random123 for a counter and a key of zero is 0xff1dae59."""
    seed, word = torch.tensor(0), 0xFF1DAE59
    ours = compiled(lambda seed: [training_ops.kept(seed, [1], each / 2**32) for each in (word, word + 1)])
    assert [each.item() for each in ours(seed)] == [True, False]


def test_dropout_follows_the_seed_and_cuts_no_graph(tmp_path, left_to_pytorch):
    def twice(x):
        return functional.dropout(functional.dropout(x, 0.25) * 2, 0.5)

    ours, x, runs = compiled(twice, out=tmp_path), torch.ones(200, 100, requires_grad=True), []
    for seed in 1, 1, 2:
        torch.manual_seed(seed)
        runs.append([ours(x) for _ in range(2)])
    (first, second), again, other = runs
    assert (
        torch.equal(first, again[0]) and not torch.equal(first, second) and not torch.equal(first, other[0])
    )
    assert (first != 0).float().mean().item() == pytest.approx(0.375, abs=0.015)
    torch.testing.assert_close(torch.autograd.grad(first.sum(), x)[0], first)
    assert first.max().item() == pytest.approx(16 / 3) and len(plans(tmp_path)) == 2 and not left_to_pytorch()


@long
@pytest.mark.parametrize("target", ["sm_90", "cpu"])
def test_attention_drops_the_same_weights_in_both_passes(target, tmp_path):
    def attend(q, k, v):
        return functional.scaled_dot_product_attention(q, k, v, dropout_p=0.3, is_causal=True)

    q, k, v = leaves(*[(1, 2, 64, 64)] * 3)
    ours = compiled(attend, target=target, out=tmp_path)
    torch.manual_seed(5)
    stays = ours(q, k, torch.eye(64).expand(1, 2, 64, 64).contiguous().requires_grad_()) != 0
    assert stays.sum().item() == pytest.approx(0.7 * 64 * 65, rel=0.05)

    def by_hand(q, k, v):
        scores = (q @ k.mT / 8).masked_fill(torch.ones(64, 64).triu(1) > 0, -torch.inf)
        return (scores.softmax(-1) * stays / 0.7) @ v

    torch.manual_seed(5)
    gradients_agree(by_hand, q, k, v, ours=ours)
    sizes = (each["bytes"] for plan in plans(tmp_path) for each in plan["functions"][0]["temporaries"])
    assert target == "cpu" or sum(sizes) < 2 * 64 * 64


@long
def test_our_ops_mean_the_same_where_they_run_in_pytorch():
    def attend(q, k, v):
        return training_ops.attention(q, k, v, None, torch.tensor(2**40 + 7), 0.3, True, 0.4, [0, 2, 1, 3])[0]

    gradients_agree(attend, *leaves((2, 4, 9, 8), (2, 2, 7, 8), (2, 2, 7, 6)))


@pytest.mark.parametrize("reduction", ["mean", *(pytest.param(each, marks=long) for each in ("sum", "none"))])
def test_a_cross_entropy_keeps_nothing_of_the_size_of_its_logits(reduction, tmp_path):
    def loss(logits, target):
        return functional.cross_entropy(logits, target, reduction=reduction)

    target = torch.randint(300, (20,)).index_fill(0, torch.tensor(3), -100)
    gradients_agree(loss, *leaves((20, 300)), target, ours=compiled(loss, target="sm_90", out=tmp_path))
    functions = [plan["functions"][0] for plan in plans(tmp_path)]
    stored = [
        each["bytes"] for function in functions for each in function["outputs"] + function["temporaries"]
    ]
    assert sum(size > 1000 for size in stored) == 1, json.dumps(stored)


CONVOLUTIONS = {
    "strided": lambda: nn.Conv2d(4, 6, 3, 2, 1),
    "with gaps": lambda: nn.Conv2d(4, 6, 1, 3, groups=2),
    "dilated": lambda: nn.Conv2d(4, 4, (3, 2), (2, 4), (3, 0), (3, 2), groups=4),
    "transposed": lambda: nn.ConvTranspose2d(4, 6, (4, 3), (2, 3), (1, 4), (1, 2), 2, dilation=(1, 2)),
    "patches": lambda: nn.Conv2d(4, 6, (4, 5), (4, 5)),
    "whole strides": lambda: nn.ConvTranspose2d(4, 6, (4, 8), (2, 4), (1, 0), (1, 3), 2),
    "many phases": lambda: nn.ConvTranspose2d(4, 2, 3, (4, 5), 1, 2, dilation=2),
    "max pool": lambda: nn.MaxPool2d(3, 2, 1, (1, 2), ceil_mode=True),
    "average pool": lambda: nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False),
    "in three dimensions": lambda: nn.Sequential(nn.Unflatten(1, (1, 4)), nn.ConvTranspose3d(1, 2, 3, 2)),
}


@pytest.mark.parametrize(
    "name", [each if each == "strided" else pytest.param(each, marks=long) for each in CONVOLUTIONS]
)
@pytest.mark.parametrize("dynamic", [False, pytest.param(True, marks=long)])
def test_the_gradients_of_windows(name, dynamic, left_to_pytorch):
    layer = CONVOLUTIONS[name]()

    def apply(x, *parameters):
        return torch.func.functional_call(
            layer, dict(zip(dict(layer.named_parameters()), parameters, strict=True)), x
        )

    gradients_agree(apply, *leaves((2, 4, 9, 10)), *layer.parameters(), ours=compiled(apply, dynamic))
    assert not left_to_pytorch()


@long
def test_a_transposed_convolution_multiplies_no_zeros():
    weight = torch.tensor([[[torch.inf, 1.0, 2.0]]])
    ours = compiled(lambda x: functional.conv_transpose1d(x, weight, stride=2))
    assert ours(torch.ones(1, 1, 2))[0, 0, :4].tolist() == [torch.inf, 1, torch.inf, 1]


@long
def test_an_optimiser_takes_a_launch_or_two_for_each_shape(tmp_path):
    model = nn.Sequential(*(nn.Linear(8, 8) for _ in range(6)))
    model(torch.randn(3, 8)).sum().backward()
    theirs = copy.deepcopy(model)
    for ours, other in zip(model.parameters(), theirs.parameters(), strict=True):
        other.grad = ours.grad.clone()
    optimizer = torch.optim.AdamW(model.parameters(), foreach=True)
    compiled(lambda: optimizer.step(), target="sm_80", out=tmp_path)()
    torch.optim.AdamW(theirs.parameters()).step()
    torch.testing.assert_close(model.state_dict(), theirs.state_dict())
    assert sum(len(launches(plan)) for plan in plans(tmp_path)) <= 6
