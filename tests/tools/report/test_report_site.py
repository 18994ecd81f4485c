"""One small build's report, as files and in Debian's headless Chromium."""

import base64
import gzip
import html
import json
import os
import re
import shutil

import pytest
from commands import ROOT, UNKNOWN_OP, contents, gpucodegen, snakemake, write

from gpucodegen.runtime.timing.results import Results, fingerprint
from gpucodegen.tools.report.flow import flow_of

pytestmark = pytest.mark.long

MARKUP = '<img src=x onerror="window.broken=1"></script>&amp;'
ODD_NAME = "<b onclick=x>\"&'#?%"
PRODUCT_AND_SUM = f"""\
// {MARKUP} 77777777 0777 \N{SNOWMAN}
func.func @main(%a: tensor<32x64xf16>, %b: tensor<64x16xf16>) -> (tensor<32x16xf32>, tensor<16xf32>) {{
  %zero = arith.constant 0.0 : f32
  %start = tensor.splat %zero : tensor<32x16xf32>
  %c = linalg.matmul ins(%a, %b : tensor<32x64xf16>, tensor<64x16xf16>)
                     outs(%start : tensor<32x16xf32>) -> tensor<32x16xf32>
  %none = tensor.splat %zero : tensor<16xf32>
  %sums = linalg.reduce ins(%c : tensor<32x16xf32>) outs(%none : tensor<16xf32>) dimensions = [0]
    (%x: f32, %sum: f32) {{
      %size = math.absf %x : f32
      %next = arith.addf %sum, %size : f32
      linalg.yield %next : f32
    }}
  return %c, %sums : tensor<32x16xf32>, tensor<16xf32>
}}
"""
LEFT, RIGHT = "#left", "#right"
LEFT_TABS, RIGHT_TABS = (f".panes > :nth-child({place}) button" for place in (1, 2))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Reported twice: by the command with a kernel that is then removed, and by the rule with timings."""
    folder = tmp_path_factory.mktemp("reported")
    write(folder / "kernels/layers/product.mlir", PRODUCT_AND_SUM)
    write(folder / f"kernels/{ODD_NAME}.mlir", f"// {MARKUP}\n{UNKNOWN_OP}")
    gone = write(folder / "kernels/gone.mlir", UNKNOWN_OP)
    keywords = {"cwd": folder, "fails": True, "XDG_CACHE_HOME": str(folder / "cache")}
    assert "report: build/report/index.html" in gpucodegen("report", "-t", "sm_80", "-c", 1, **keywords)
    gone.unlink()

    results, built = Results("sm_80", MARKUP), folder / "build/sm_80/layers/product"
    results.kernels["layers/product"] = {
        label: {"problem": None, "fingerprint": mark, "time": {"microseconds": time}}
        for label, mark, time in (("default", fingerprint(built), 7.5), ("other", "of another binary", 1))
    }
    results.write(folder / "results.json")
    workflow = "--snakefile", ROOT / "Snakefile", "--workflow-profile", ROOT / "profiles/default"
    config = "targets=sm_80", "report={timings: [results.json]}"
    printed = snakemake(*workflow, "report", "--config", *config, **keywords)
    assert "page: 0 run" in printed and "profile: " not in printed
    return folder


def visit(page, kernel):
    page.click("#corpus a", kernel)


def unpacked(packed):
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def test_listings_hold_their_files_text_and_a_removed_kernel_leaves_no_page(project):
    assert len(list(project.glob("build/report/kernels/*"))) == 3  # Only one of the two has stages.
    built = project / "build/sm_80/layers/product"
    packed = json.loads((built / "page.json").read_text())["listings"]
    whole = {each["key"]: each["whole"] for each in unpacked(packed["common"])["stages"] if "whole" in each}
    parts = [whole, *map(unpacked, packed["parts"].values())]
    for key, name in {
        "source": "source.mlir",
        "ll": "kernel.ll",
        "ptx": "kernel.ptx",
        "launch": "launch.json",
    }.items():
        pieces = [part[key] for part in parts if key in part]
        lines = sorted(line for each in pieces for line in zip(each["numbers"], each["html"], strict=True))
        text = [html.unescape(re.sub('<span class="[\\w -]+">|</span>', "", line)) for _, line in lines]
        assert text == (built / name).read_text().splitlines()


def test_the_table_is_searched_and_sorted(page):
    assert page.texts("#corpus a") == [ODD_NAME, "layers/product"]
    assert page.texts("td.status") == ["failed", "built"]
    assert page.texts("#corpus td b") == ["7.5"]
    for _ in range(2):  # In either direction, a row with no figure comes last.
        page.click("th button", "Registers")
        assert page.texts("#corpus a") == ["layers/product", ODD_NAME]
    page.search("MMA layers")
    assert page.texts("#corpus a") == ["layers/product"]
    page.search("frobnicate")
    assert page.texts("#corpus a") == [ODD_NAME]


def test_a_failed_kernel_has_its_message_and_its_name_stays_text(page):
    visit(page, ODD_NAME)
    assert page.texts("h1") == [ODD_NAME]
    assert "linalg.frobnicate" in page.texts(".notice")[0]


def test_a_source_op_lights_up_what_it_became(page):
    visit(page, "product")
    assert MARKUP in page.texts(f"{LEFT} .line")[0]
    page.click(f"{LEFT} .line", "math.absf")
    for stage in ("0-import", "3-vectorize", "5-distribute"):
        page.click(RIGHT_TABS, stage)
        page.wait_for(f"{RIGHT} .lit")
        assert all("math.absf" in line for line in page.texts(f"{RIGHT} .lit"))
    page.click(f"{LEFT} .line", "outs(%start")
    assert len(page.texts(f"{LEFT} .lit")) == 2
    page.click(RIGHT_TABS, "3-vectorize")
    assert any("vector.contract" in line for line in page.texts(f"{RIGHT} .lit"))
    page.click(f"{LEFT} .line", "linalg.reduce")
    assert len(page.texts(f"{LEFT} .lit")) == 6
    page.click(f"{RIGHT} .line", "math.absf")
    assert [line.split()[2] for line in page.texts(f"{LEFT} .lit")] == ["math.absf"]


def test_differences_line_up(page):
    visit(page, "product")
    page.click("button", "Whole files")
    page.click("button", "Differences")
    page.click("button", "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}")
    removed, added = page.texts(f"{LEFT} .removed[data-sign]"), page.texts(f"{RIGHT} .added[data-sign='+']")
    assert len(removed) == len(added) == 2 and all("gcg.config" in line for line in added)
    assert len(page.texts(f"{LEFT} .line")) == len(page.texts(f"{RIGHT} .line"))


def test_differences_keep_the_chosen_stages_and_their_colours_under_the_light(page):
    visit(page, "product")
    page.click(f"{LEFT} .line", "math.absf")
    page.click(LEFT_TABS, "0-import")
    page.click(RIGHT_TABS, "3-vectorize")
    page.click("button", "Differences")
    assert page.texts("p.status")[0].startswith("From 0-import to 3-vectorize: ")
    colour = "getComputedStyle(document.querySelector('#right {}')).backgroundColor"
    assert page.run(colour.format(".added.lit")) == page.run(colour.format(".added:not(.lit)"))
    forward = page.texts(f"{LEFT} .removed")
    page.click(RIGHT_TABS, "0-import")
    page.click(LEFT_TABS, "3-vectorize")
    assert page.texts(f"{RIGHT} .added") == forward
    page.click(RIGHT_TABS, "ptx")
    assert "so 3-vectorize and ptx stand side by side" in page.texts("p.status")[0]


def test_an_op_with_no_code_leads_to_the_one_that_took_it_in(page):
    visit(page, "product")
    page.click(f"{LEFT} .line", "%start = tensor.splat")
    assert "Line 4 has no code of its own in 0-import. It is folded into line 5" in page.texts("p.status")[0]
    assert any("arith.mulf" in line for line in page.texts(f"{RIGHT} .lit"))


def test_the_machine_code_is_the_last_stage_and_is_traced(page):
    visit(page, "product")
    page.click(f"{LEFT} .line", "linalg.matmul")
    assert page.texts(RIGHT_TABS)[-1].startswith("SASS")
    page.click(RIGHT_TABS, "SASS")
    page.click(f"{LEFT} .line", "linalg.matmul")
    page.run("document.getElementById('right').scrollTop = 0")
    while not any("HMMA" in line for line in page.texts(f"{RIGHT} .line")):
        page.run("document.getElementById('right').scrollTop += 300; new Promise(requestAnimationFrame)")
    page.click(f"{RIGHT} .line", "HMMA")
    assert "linalg.matmul" in page.texts(f"{LEFT} .lit")[0]


def test_the_graph_the_roofline_and_the_layout(page, project):
    visit(page, "product")
    assert len(page.texts(".node")) == 2 and len(page.texts(".arc")) == 1
    # 2 * 32 * 64 * 16 operations, on 2 * (32 * 64 + 64 * 16) + 4 * 32 * 16 bytes.
    assert "8 operations a byte; an estimate of" in page.texts(".estimate[data-dispatch$=matmul]")[0]
    assert len(page.texts(".measured")) == 1
    assert f"● Measured: 7.5 µs for a whole call, on {MARKUP}." in page.texts(".caption")

    page.click(".node", "matmul")
    assert page.texts(".layout h3")[0].startswith("Registers of the accumulator")
    (layout,) = json.loads((project / "build/sm_80/layers/product/page.json").read_text())["dispatches"][0][
        "layouts"
    ]
    holders = page.run(f"holdersOf({json.dumps(layout)})")
    # As the PTX manual has the results of mma.m16n8k16.
    for row in range(16):
        for column in range(8):
            held = holders[layout["shape"][1] * row + column]
            assert held == {"thread": 4 * (row % 8) + column // 2, "register": 2 * (row // 8) + column % 2}


def test_a_long_table_is_filled_as_it_scrolls(page, project, tmp_path):
    site = shutil.copytree(project / "build/report", tmp_path / "report")
    repeat = "(data => start({...data, rows: Array(500).fill(data.rows).flat()}))"
    write(site / "data.js", (site / "data.js").read_text().replace("start", repeat, 1))
    page.open((site / "index.html").as_uri())
    assert len(page.texts("tbody tr")) == 100
    page.run("scrollTo(0, document.body.scrollHeight)")
    page.wait_for("tbody tr:nth-child(200)")


def test_a_launch_follows_either_side_of_a_branch_and_only_the_last_writer():
    def launch(name, *buffers):
        return {"kind": "launch", "dispatch": name, "buffers": buffers}

    branch = {
        "kind": "branch",
        "condition": "n",
        "then": [launch("f", "t", "u")],
        "otherwise": [launch("f", "x", "u")],
    }
    steps = [launch("f", "x", "t"), launch("f", "x", "t"), branch, launch("f", "u", "y")]
    assert [node["after"] for node in flow_of({"steps": steps}, {"f": [True, False]})] == [
        [],
        [],
        [1],
        [],
        [2, 3],
    ]


def test_a_report_replaces_its_own_files_and_no_others(tmp_path):
    write(tmp_path / "kernels/bad.mlir", UNKNOWN_OP)
    site = tmp_path / "build/report"

    def report():
        return gpucodegen("report", "-t", "sm_80", "-c", 1, cwd=tmp_path, fails=True)

    page = write(site / "index.html", "mine")
    assert "build/report/index.html: would be overwritten" in report() and os.listdir(site) == ["index.html"]
    mine = [
        page.rename(site / "mine.html"),
        *(write(site / f"kernels/{n}.js", "mine") for n in ("a", "0" * 32)),
    ]
    report()
    (script,) = set((site / "kernels").iterdir()) - set(mine)
    before = contents(site)
    for file in (page, script):
        file.write_text("edited")
    copies = re.findall("set aside in (.*)", report())
    assert [(tmp_path / copy).read_text() for copy in copies] == ["edited"] * 2 and contents(site) == before

    shutil.rmtree(tmp_path / "build/.gpucodegen/report")
    (tmp_path / "kernels/bad.mlir").rename(tmp_path / "kernels/worse.mlir")
    assert "report: build/report/index.html" in report() and not script.exists()
    assert [file.read_text() for file in mine] == ["mine"] * 3
