import html
import re

import pytest

from gpucodegen.tools.inspection.diff.differences import compare, differ, hunks
from gpucodegen.tools.inspection.highlight import as_html, for_terminal

MLIR = """\
func.func @f(%arg0: f32 loc("s1"), %arg1: f32) -> f32 {
  %0 = arith.addf %arg0, %arg1 : f32 loc(fused["s2", "s3"])
  %1 = arith.addf %0, %arg1 : f32
  %2 = arith.subf %1, %0 : f32
  return %2 : f32
}
"""
# Each has a file, the same with other numbers, and an edit that keeps the look of its line.
RENUMBERED = {
    "a.mlir": (MLIR, MLIR.replace("%2", "%9").replace("%1", "%2").replace("s2", "s7"), ("%1, %0", "%0, %1")),
    "a.ll": (
        "define void @f(i32 %0) #0 {\n  %2 = add i32 %0, 1\n  br label %3\n3:  ; preds = %1\n"
        "  %4 = sub i32 %2, %0\n",
        "define void @f(i32 %0) #1 {\n  %x = add i32 %0, 1\n  br label %7\n7:  ; preds = %2\n"
        "  %8 = sub i32 %x, %0\n",
        ("%2, %0", "%0, %2"),
    ),
    "a.ptx": (
        ".reg .b32 %r<4>;\nmov.u32 %r1, %tid.x;\nmov.u32 %r2, 1;\nsub.s32 %r3, %r1, %r2;\n",
        ".reg .b32 %r<9>;\nmov.u32 %r8, %tid.x;\nmov.u32 %r1, 1;\nsub.s32 %r2, %r8, %r1;\n",
        ("%r1, %r2", "%r2, %r1"),
    ),
    "a.s": (
        "\tds_read_b64 v[2:3], v0\n\tv_sub_f32 v2, v2, v3\n\tds_write_b32 v0, v2\n",
        "\tds_read_b64 v[4:5], v0\n\tv_sub_f32 v1, v4, v5\n\tds_write_b32 v0, v1\n",
        ("v2, v2, v3", "v2, v3, v2"),
    ),
    "a.sass": (
        "/*0010*/ S2R R0, SR_TID.X ;\n/*0020*/ MOV R1, 0x1 ;\n/*0030*/ @P0 SHF.L R0, R0, R1 ;\n",
        "/*0020*/ S2R R4, SR_TID.X ;\n/*0030*/ MOV R5, 0x1 ;\n/*0040*/ @P1 SHF.L R6, R4.reuse, R5 ;\n",
        ("R0, R1 ;", "R1, R0 ;"),
    ),
}


def changes(old, new, file):
    found = [(row.old, row.new) for row in compare(old, new, file) if row.kind != "same"]
    assert differ(old, new, file) == bool(found)
    return found


@pytest.mark.parametrize("file", RENUMBERED)
def test_numbering_is_no_difference_but_swapped_operands_are(file):
    old, renumbered, (operands, swapped) = RENUMBERED[file]
    assert changes(old, renumbered, file) == []
    line = old[: old.index(operands)].count("\n") + 1
    assert changes(old.replace(operands, swapped), renumbered, file) == [(line, None), (None, line)]


def test_a_new_line_is_told_from_its_lookalikes():
    shifted = re.sub(r"%(\d)", lambda value: f"%{int(value[1]) + 1}", MLIR)
    new = shifted.replace("{\n", "{\n  %0 = arith.addf %arg1, %arg1 : f32\n")
    assert changes(MLIR, new, "a.mlir") == [(None, 2)]


def test_regions_may_reuse_a_name():
    region = "scf.if %c {{\n  %{0} = arith.constant {1} : i32\n  use %{0}\n}}\n"
    old, new = region.format(1, 5) + region.format(1, 6), region.format(1, 5) + region.format(2, 6)
    assert changes(old, new, "a.mlir") == []


def test_hunks_join_changes_that_are_close():
    old = "".join(f"line {n}\n" for n in range(1, 31))
    new = old.replace("line 5\n", "").replace("line 8\n", "").replace("line 30\n", "")
    spans = [(hunk[0].old, hunk[-1].old) for hunk in hunks(compare(old, new, "a.txt"), context=1)]
    assert spans == [(4, 9), (29, 30)]


@pytest.mark.parametrize("file", RENUMBERED)
def test_colours_leave_the_text_and_its_lines_alone(file):
    text = f'\n{RENUMBERED[file][0]}\n"<script>" & <b>\n'
    coloured, marked = for_terminal(text, file), as_html(text, file)
    assert [re.sub("\x1b.*?m", "", line) for line in coloured] == text.splitlines() != coloured
    assert [html.unescape(re.sub("</?span.*?>", "", line)) for line in marked] == text.splitlines()
    assert "<script" not in "".join(marked)
