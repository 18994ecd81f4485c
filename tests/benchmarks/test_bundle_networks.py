"""The bundle's whole models, with small sizes, through its own check on the emulator."""

import json

import pytest
from commands import ROOT
from compiled import Compiled

import gpucodegen

pytestmark = pytest.mark.long


@pytest.mark.parametrize(("kind", "dtype"), [("encoder", "float16"), ("decoder", "bfloat16")])
def test_a_small_network_passes_the_bundles_check(torch, tmp_path, monkeypatch, kind, dtype):
    pytest.importorskip("torch_mlir")
    from benchmarks.bundle import networks, trial
    from benchmarks.export_networks import build_networks

    sizes = networks.Sizes(2, 64, 32, 128, vocabulary=50, batch=2, positions=16, group=2)
    network = getattr(networks, kind)(sizes, getattr(torch, dtype))
    build_networks("sm_90", tmp_path, {"small/default": network})
    monkeypatch.setitem(trial._REFERENCES, "small", network.reference)

    job = trial.Job("small", tmp_path / "sm_90/small", ["default"], "emulator", False, False, seed=0)
    with torch.no_grad(), torch.backends.cudnn.flags():  # A trial sets both for its whole process.
        record = trial.Trial(job).run(announce=lambda _: None)["builds"]["default"]
    assert record["problem"] is None
    assert 0 < record["error_share"] <= 1


@pytest.mark.parametrize("batch", [1, 8])
def test_a_llama_layer_with_its_cache_update_is_nine_launches(torch, tmp_path, batch):
    pytest.importorskip("torch_mlir")
    from benchmarks.bundle import networks
    from benchmarks.export_networks import build_networks

    def launches(layers):
        sizes = networks.Sizes(layers, 4096, 128, 14336, 1000, batch, positions=4096, group=4)
        build_networks("sm_90", tmp_path, {str(layers): networks.decoder(sizes, torch.bfloat16)})
        plan = json.loads((tmp_path / f"sm_90/{layers}/launch.json").read_text())
        return sum(step["kind"] == "launch" for step in plan["functions"][0]["steps"])

    assert launches(2) - launches(1) <= 9


def test_a_page_outside_its_pool_is_an_error(torch):
    pytest.importorskip("torch_mlir")
    from benchmarks.references import paged_decode

    class Paged(torch.nn.Module):
        forward = staticmethod(paged_decode)

    halves = [torch.rand(shape).half() for shape in ((1, 4, 1, 32), (9, 16, 1, 32), (9, 16, 1, 32))]
    pages, lengths = torch.arange(24)[None] % 9, torch.tensor([384])
    program = gpucodegen.compile(torch.export.export(Paged(), (*halves, pages, lengths)), "sm_90")
    torch.testing.assert_close(
        torch.as_tensor(program(*halves, pages, lengths)),
        paged_decode(*halves, pages, lengths),
        rtol=5e-3,
        atol=1e-3,
    )
    pages[0, 23] = 9
    with pytest.raises(gpucodegen.UserError, match="outside its tensor"):
        program(*halves, pages, lengths)


def test_an_update_in_place_passes_and_counts_only_what_it_moves(torch, tmp_path, monkeypatch):
    from benchmarks.bundle import trial
    from benchmarks.references import Reference, update_cache

    source = (ROOT / "kernels/data_movement/update_kv_cache_bf16.mlir").read_text()
    (folder := tmp_path / "default").mkdir()
    for name, content in Compiled(source.replace("2048", "8").replace("256", "2"), "sm_90").files.items():
        (folder / name).write_bytes(content)
    monkeypatch.setitem(trial._REFERENCES, "small", Reference(update_cache, {2: (1, 7)}))
    with torch.no_grad(), torch.backends.cudnn.flags():
        job = trial.Job("small", tmp_path, ["default"], "emulator", False, False, seed=0)
        record = trial.Trial(job).run(announce=lambda _: None)
    assert record["builds"]["default"]["problem"] is None
    assert record["bytes"] == pytest.approx(2 * (8 * 8 * 2 * 128 * 2), rel=0.01)
