"""Times the report at many kernels, which are copies of a few, so that the cache has all of their files.

It also times the page of a model, which is one more of the kernels.
"""

import argparse
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

from benchmarks.browser import Browser
from benchmarks.build_times_models import equal_layers

ROOT = Path(__file__).parents[1]
ORIGINALS = (
    "models/torch_transformer_block_bf16",
    "matmul/bias_gelu_bf16",
    "normalization/softmax_f32",
    "elementwise/chain_f32",
)
LAYERS = 86  # Of 7 launches each.
# Each ends when the page is laid out.
ACTIONS = {
    "sort": "document.querySelectorAll('th button')[5].click()",
    "search": "box = document.querySelector('input'); box.value ^= 1; box.dispatchEvent(new Event('input'))",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large_report", description=__doc__)
    parser.add_argument("--kernels", type=int, default=1000)
    count = parser.parse_args().kernels
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _copy(len(ORIGINALS), folder)
        (folder / "kernels" / "model.mlir").write_text(equal_layers(LAYERS))
        print(f"build the first five      {_cpu_seconds('build', folder):6.1f} CPU s")
        print(f"report on those           {_cpu_seconds('report', folder):6.1f} CPU s")
        _copy(count, folder)
        print(f"build, from the cache     {_cpu_seconds('build', folder):6.1f} CPU s")
        print(f"report, from the cache    {_cpu_seconds('report', folder):6.1f} CPU s")
        print(f"build, nothing changed    {_cpu_seconds('build', folder):6.1f} CPU s")
        print(f"report, nothing changed   {_cpu_seconds('report', folder):6.1f} CPU s")
        site = folder / "build" / "report"
        print(
            f"size                      {sum(each.stat().st_size for each in site.rglob('*')) / 1e6:6.1f} MB"
        )
        browser = Browser(folder / "chromium")
        try:
            _browse(browser, (site / "index.html").as_uri())
        finally:
            browser.close()


def _copy(count: int, folder: Path) -> None:
    for number, name in zip(range(count), cycle(ORIGINALS)):
        (copy := folder / "kernels" / f"{name}_{number}.mlir").parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ROOT / "kernels" / f"{name}.mlir", copy)


def _cpu_seconds(command: str, folder: Path) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    arguments = [command, "kernels", "--target=sm_90", "--cores=1", "--config=cache=cache"]
    subprocess.run(
        [sys.executable, "-m", "gpucodegen", *arguments], cwd=folder, check=True, capture_output=True
    )
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def _browse(browser: Browser, url: str) -> None:
    """In the CPU time of the page's own process, as the median of five."""
    browser.send("Performance.enable", timeDomain="threadTicks")

    def spent() -> float:
        browser.run("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        metrics = browser.send("Performance.getMetrics")["metrics"]
        return float(next(each["value"] for each in metrics if each["name"] == "ProcessTime"))

    def show(what: str, act, prepare=lambda: None) -> None:
        samples = []
        for _ in range(5):
            prepare()
            before = spent()
            act()
            samples.append(spent() - before)
        print(f"{what:<25} {1000 * statistics.median(samples):6.0f} CPU ms")

    def go(kernel: str = "") -> None:
        """Afresh, so that the page has nothing in memory."""
        browser.run(f"history.pushState(null, '', '#{kernel and f'target=sm_90&kernel={kernel}'}')")
        browser.reload()

    browser.open(url)
    show("open the table", go)
    for what, script in ACTIONS.items():
        show(what, lambda script=script: browser.run(script))
    show("open the model", lambda: go("model"))
    show("open its first dispatch", lambda: browser.click("#time td button"), lambda: go("model"))
    tabs = ".panes button"
    show("show its SASS", lambda: browser.click(tabs, "SASS"), lambda: browser.click(tabs, "ptx"))


if __name__ == "__main__":
    main()
