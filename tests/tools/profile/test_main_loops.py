"""The benchmark's reading of machine code."""

import pytest
from commands import ROOT

SASS = """
.text.kernel:
        /*0000*/               @P3 BRA `(.L_x_4) ;
.L_x_0:
        /*0010*/                   HGMMA.64x8x16.F32 R24, gdesc[UR4], RZ ;
.L_x_1:
        /*0020*/                   SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR12], R2 ;
        /*0030*/              @!P0 BRA `(.L_x_3) ;
.L_x_2:
        /*0040*/                   HGMMA.64x256x16.F32 R24, gdesc[UR4], R24 ;
        /*0050*/                   HGMMA.64x256x16.F32 R24, gdesc[UR8], R24 ;
        /*0060*/               @P1 BRA `(.L_x_1) ;
        /*0070*/                   LDG.E R1, desc[UR4][R2.64] ;
        /*0080*/               @P2 BRA `(.L_x_0) ;
        /*0090*/                   EXIT ;
.L_x_3:
        /*00a0*/                   SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR12], R2 ;
        /*00b0*/              @!P0 BRA `(.L_x_3) ;
        /*00c0*/                   BRA `(.L_x_2) ;
.L_x_4:
        /*00d0*/                   UTMALDG.2D [UR8], [UR4] ;
        /*00e0*/               @P4 BRA `(.L_x_4) ;
        /*00f0*/                   EXIT ;
"""
AMD = """
kernel:
\ts_load_dwordx2 s[0:1], s[0:1], 0x0
.LBB0_1:                                ; =>This Inner Loop Header: Depth=1
\tds_read_b128 v[0:3], v4
\tv_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[0:1]
\tv_fmac_f32_e32 v0, v1, v2
\tv_fmac_f32_e32 v0, v1, v2
\ts_cbranch_scc1 .LBB0_1
\tv_fmac_f32_e32 v0, v1, v2
\ts_endpgm
"""
UNROLLED = "\tds_read_b64 v[0:1], v4\n\tv_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], 0\n\ts_endpgm\n"


@pytest.mark.parametrize(
    ("assembly", "expected"),
    [
        (SASS, (8, 2, "HGMMA.64x256x16.F32", 2 * 16 * 256 * 16, False, 2)),
        (AMD, (5, 3, "v_fmac_f32_e32", 256, False, 0)),
        (UNROLLED, (3, 1, "v_mfma_f32_32x32x8_f16", 32 * 32 * 8, True, 0)),
    ],
    ids=["persistent, with a wait and a producer", "no matrix units", "unrolled"],
)
def test_the_main_loop(assembly, expected, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.main_loops.machine_code import main_loop

    loop = main_loop(assembly)
    assert (loop.instructions, loop.count, loop.products, loop.multiply_adds) == expected[:4]
    assert (loop.is_whole_kernel, loop.producer) == expected[4:]
