from commands import write
from toy import stages_from


def test_snakemake_redoes_the_stages_after_an_override_and_notes_strays(built):
    text = (built / "build/sm_90/a/5-distribute.mlir").read_text()
    override = write(built / "kernels/mine/sm_90/a/5-distribute.mlir", f"{text}edited\n")
    write(built / "kernels/mine/sm_90/c/2-tile.mlir", "")
    before, config = built.built(), ("--config", "overrides=kernels/mine")

    said = built.snakemake(*config)
    assert "using the override kernels/mine/sm_90/a/5-distribute.mlir" in said
    assert "2-tile.mlir is not used: there is no kernel c" in said
    assert built.trace() == stages_from("address", "a")
    assert b"edited" in built.built()["sm_90/a/kernel.cubin"]

    override.unlink()
    built.snakemake(*config)
    assert (built.built(), built.trace()) == (before, [])
