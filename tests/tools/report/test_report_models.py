"""The report of a small model and a dynamic kernel, for two targets and against an earlier build."""

import json
import shutil

import pytest
from commands import ROOT, SQUARE, UNKNOWN_OP, contents, gpucodegen, write

from gpucodegen.runtime.timing.results import Results, fingerprint

pytestmark = pytest.mark.long

TARGETS = ("-t", "sm_80", "-t", "gfx942", "-c", 1)
WIDTHS = (64, 64, 64, 64, 32, 512, 16)  # The first three layers have the same code.
MARKUP = "<img src=x>"
SIZES = {"arg0_dim0": 4096, "arg0_dim1": 4096, "arg1_dim0": 4096}
AT_SIZES = ", ".join(f"{name} = {size}" for name, size in SIZES.items())
PRESSED = "[aria-pressed=true]"


def model(activation, outputs):
    """Layer n stands on line 10 + n of net.py. The arguments are of the last one."""
    widths = (*WIDTHS, outputs)
    types = [f"tensor<128x{width}xf32>" for width in widths]
    weights = [f"tensor<{widths[n]}x{width}xf32>" for n, width in enumerate(widths[1:])]
    arguments = ", ".join(f"%w{n}: {each}" for n, each in enumerate(weights))
    lines = [
        f"func.func @main(%x0: {types[0]}, {arguments}) -> {types[-1]} {{",
        "%zero = arith.constant 0.0 : f32",
    ]
    for n, result in enumerate(types[1:]):
        place, op = f'loc("{MARKUP}"("net.py":{10 + n}:1))', activation if n == len(weights) - 1 else "absf"
        lines += [
            f"%z{n} = tensor.splat %zero : {result}",
            f"%p{n} = linalg.matmul ins(%x{n}, %w{n} : {types[n]}, {weights[n]}) outs(%z{n} : {result})"
            f" -> {result} {place}",
            f"%x{n + 1} = math.{op} %p{n} : {result} {place}",
        ]
    return "\n".join([*lines, f"return %x{len(weights)} : {types[-1]}", "}", ""])


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """On sm_80, the model's dispatches take 1 us, but the last takes 94. The other kernel takes 40."""
    folder = tmp_path_factory.mktemp("reported")
    keywords = {"cwd": folder, "XDG_CACHE_HOME": str(folder / "cache")}
    write(folder / "kernels/net.mlir", model("absf", 65536))
    shutil.copy(ROOT / "kernels/elementwise/bias_relu_dynamic_f16.mlir", folder / "kernels/dynamic.mlir")
    gone = write(folder / "kernels/gone.mlir", SQUARE)
    gpucodegen("build", *TARGETS, **keywords)
    before = contents(shutil.copytree(folder / "build", folder / "before"))
    gone.unlink()
    write(folder / "kernels/net.mlir", model("tanh", 48))
    gpucodegen("build", *TARGETS, **keywords)

    profile = json.loads(
        gpucodegen("profile", "net", "-t", "sm_80", "--on", "emulator", "--json", **keywords)
    )
    for dispatch in profile["dispatches"]:
        dispatch["measured_microseconds"] = 94 if dispatch is profile["dispatches"][-1] else 1
    write(folder / "profile.json", json.dumps(profile | {"device": MARKUP}))
    earlier = [each | {"measured_microseconds": 47} for each in profile["dispatches"]]
    theirs = {
        "device": "a GPU",
        "fingerprint": fingerprint(folder / "before/sm_80/net"),
        "dispatches": earlier,
    }
    write(folder / "earlier.json", json.dumps(profile | theirs))
    results, mark = Results("sm_80"), fingerprint(folder / "build/sm_80/dynamic")
    timed = {"problem": None, "fingerprint": mark, "time": {"microseconds": 40}, "sizes": SIZES}
    results.kernels["dynamic"] = {"default": timed}
    results.write(folder / "results.json")

    write(folder / "kernels/bad.mlir", UNKNOWN_OP)
    flags = "--against=before", *(f"--timings={name}.json" for name in ("profile", "earlier", "results"))
    assert "report: build/report" in gpucodegen("report", *TARGETS, *flags, fails=True, **keywords)
    assert contents(folder / "before") == before
    return folder


def go(page, address):
    page.follow(f"location.hash = {json.dumps(address)}")


def table(page, selector):
    headings, cells = page.texts(f"{selector} th"), page.texts(f"{selector} td")
    starts = range(0, len(cells), len(headings))
    return [dict(zip(headings, cells[start:], strict=False)) for start in starts]


def view(page):
    tops = page.run("[...document.querySelectorAll('.panes .code')].map(pane => pane.scrollTop)")
    return page.texts(PRESSED), page.texts("#dispatch h2, p.status"), tops


def test_the_totals_count_kernels(page):
    totals = ["3kernels", "1failed", "0verified", "0spill", "2measured", "1changed"]
    assert page.texts(".tile:not(.wide)") == totals
    assert page.texts(".notice") == ["Compared with before. Removed since: gfx942/gone, sm_80/gone."]


def test_the_table_has_measured_times_and_marks_estimates(page):
    rows = {(row["Kernel"], row["Target"]): row for row in table(page, "#corpus")}
    net, other = rows["net", "sm_80"], rows[f"dynamicat {AT_SIZES}", "sm_80"]
    assert (net["Measured, µs"], other["Measured, µs"], rows["net", "gfx942"]["Measured, µs"]) == (
        "100",
        "40",
        "",
    )
    assert (
        other["Of the estimate"].endswith("%") and other["Estimate, µs"][0] == other["Efficiency"][0] == "~"
    )
    assert (net["Change"], other["Change"], rows["badnote", "sm_80"]["Change"]) == (
        "changed",
        "same",
        "added",
    )


def test_a_dynamic_grid_names_arguments_and_sampled_counts_are_marked(page):
    go(page, "target=sm_80&kernel=dynamic")
    facts = dict(zip(page.texts("#dispatch dt"), page.texts("#dispatch dd"), strict=True))
    assert facts["Global"].count("~") == 3 and "arg0_dim0 = 4096" in facts["Counted at"]
    assert (
        "scaled up" in facts["Counted on"] and "arg0_dim0" in facts["Launch"] and "s0" not in facts["Launch"]
    )


@pytest.mark.parametrize("address", ["", "columns=time", "target=sm_80&kernel=net&dispatch=main_0_matmul"])
def test_nothing_overflows_a_narrow_window(page, address):
    page.resize(960, 800)
    page.open(f"{page.run('location.href').partition('#')[0]}#{address}")
    boxes = "[...document.querySelectorAll('html, .card, div.wide')]"
    assert page.run(f"{boxes}.filter(box => box.scrollWidth > box.clientWidth).length") == 0


def test_a_model_leads_with_its_dispatches_by_time_and_loads_no_stage(page):
    go(page, "target=sm_80&kernel=net")
    first, second, *others = table(page, "#time")
    assert (first["Dispatch"], first["Share"], first["Measured, µs"]) == ("main_6_matmul", "94.0%", "94")
    assert (second["Launches"], second["Share"], second["Source"]) == ("3", "3.0%", f"net.py:10 {MARKUP}")
    assert len(others) == 3 and first["Limited by"] and first["Pipeline"] and first["Estimate, µs"][0] == "~"
    assert page.texts("#memory code")[0] == "128x512xf32"
    assert page.texts("#stages, #dispatch, .node") == []
    assert sum("/kernels/" in url for url in page.requests) == 1

    page.click("button", "gfx942")
    shares = [float(row["Share"].rstrip("%")) for row in table(page, "#time")]
    assert shares == sorted(shares, reverse=True) and "not measured" in page.texts("#time .caption")[0]
    page.click("summary", "The order of launches")
    page.wait_for(".node")
    assert len(page.texts(".node")) == 7


def test_a_later_layer_leads_to_the_code_that_it_shares(page):
    go(page, "target=sm_80&kernel=net&dispatch=main_6_matmul&right=3-vectorize")
    page.click("#left .line", "%x3 = math.absf")
    assert page.texts("#dispatch h2")[0].startswith("main_0_matmul")
    assert page.texts("p.status")[0].startswith("Line 11 shares its code with line 5")
    assert any("math.absf" in line for line in page.texts("#right .lit"))


def test_the_changes_name_the_dispatch_and_show_its_first_difference(page):
    go(page, "target=gfx942&kernel=net")
    (row,) = table(page, "#changes")
    assert row["Dispatch"] == "main_6_matmul" and " → " in row["Grid"] and " → " in row["Estimate, µs"]
    assert len(page.texts("#changes .better")) == 2  # The dispatch's and the call's.
    page.click("summary", "main_6_matmul differs from 0-import.mlir on")
    page.wait_for(".patch")
    removed, added = ("".join(page.texts(f".patch .{kind}")) for kind in ("removed", "added"))
    assert "math.absf" in removed and "math.tanh" in added
    page.click("button", "sm_80")
    assert table(page, "#changes")[0]["Measured, µs"] == "47 → 94 +100.0%"
    facts = dict(zip(page.texts("#changes dt"), page.texts("#changes dd"), strict=True))
    assert facts["Its launches, measured, µs"] == "329 → 100 \N{MINUS SIGN}69.6%"


def test_the_address_brings_back_the_view(page):
    page.click("button", "sm_80")
    page.search("net")
    page.click("th button", "Registers")
    page.click("#corpus a", "net")
    page.click("#time button", "main_4_matmul")
    page.click(".panes > :nth-child(1) button", "2-tile")
    page.click(".panes > :nth-child(2) button", "5-distribute")
    page.click("button", "Differences")
    page.run("document.getElementById('right').scrollTop = 180")
    page.run("new Promise(function f(ok) { /at=10/.test(location.hash) ? ok() : setTimeout(f, 9, ok) })")
    expected = view(page)
    assert expected[0] == ["sm_80", "main_4_matmul", "Differences", "2-tile", "5-distribute"]

    page.reload()
    assert view(page) == expected
    page.open(page.run("location.href"))
    assert view(page) == expected
    page.click("a", "All kernels")
    assert page.texts("#corpus a") == ["net"] and page.texts("[aria-sort=descending]") == ["Registers"]
    page.reload()
    assert page.texts("#corpus a") == ["net"] and page.run("document.querySelector('input').value") == "net"
    page.follow("history.back()")
    assert view(page) == expected

    page.click(".panes > :nth-child(2) button", "SASS")
    page.click("button", "gfx942")
    assert page.texts(PRESSED) == ["gfx942", "main_4_matmul", "Differences", "2-tile", "AMDGCN"]


def test_tabs_keep_the_focus(page):
    go(page, "target=sm_80&kernel=dynamic")
    focused = "document.activeElement.textContent"
    page.run("document.querySelectorAll('.panes > :nth-child(2) button')[3].focus()")
    page.press("Enter", 13)
    assert page.run(focused) == page.texts(PRESSED)[-1] == "2-tile"
    page.press("ArrowRight", 39)
    assert page.run(focused) == page.texts(PRESSED)[-1] == "3-vectorize"
    page.click("button", "gfx942")
    assert page.run(focused) == "gfx942"


def test_the_focus_follows_the_page_to_a_dispatch(page):
    go(page, "target=sm_80&kernel=net")
    page.click("#time button", "main_4_matmul")
    page.press("Tab", 9)
    assert page.run("document.activeElement.closest('#dispatch, #stages') != null")


@pytest.mark.parametrize(
    ("address", "message", "offered"),
    [
        ("target=sm_80&kernel=dynamik", "This report has no kernel named dynamik.", ["sm_80/dynamic"]),
        (
            "target=sm_90&kernel=net",
            "net is not built for sm_90 in this report.",
            ["sm_80/net", "gfx942/net"],
        ),
        ("target=sm_80&kernel=gone", "This report has no kernel named gone. It is in before.", []),
        ("target=sm_80&kernel=net&dispatch=x&op=y&left=z&at=w", "For sm_80 it has no dispatch named x.", []),
    ],
)
def test_a_link_to_what_is_missing_says_so(page, address, message, offered):
    go(page, address)
    assert page.texts(".notice")[0].startswith(message) and page.texts("li a") == offered


def test_a_folder_with_no_build_is_refused_before_anything_is_built(tmp_path):
    write(tmp_path / "kernels/square.mlir", SQUARE)
    printed = gpucodegen("report", "-t", "sm_80", "--against", "kernels", cwd=tmp_path, fails=True)
    assert "against: should be a folder that holds a build" in printed and "built" not in printed
