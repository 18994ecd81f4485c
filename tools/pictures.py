"""Redraws docs/rules.svg and docs/report.webp. Run `python -m tools.pictures`, with Graphviz and Chromium."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.browser import Browser

ROOT = Path(__file__).parents[1]
KERNEL = "models/torch_gated_mlp_bf16"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "kernels" / KERNEL).parent.mkdir(parents=True)
        shutil.copy(ROOT / "kernels" / f"{KERNEL}.mlir", folder / "kernels" / f"{KERNEL}.mlir")
        snakemake = [sys.executable, "-m", "snakemake", "--cores=1", "report"]
        config = ["--config", f"kernels={folder}/kernels", f"out={folder}/build"]

        graph = subprocess.check_output([*snakemake, "all", "verify", "--rulegraph", *config], cwd=ROOT)
        style = ["-Granksep=0.22", "-Nheight=0.3"]
        drawn = subprocess.check_output(["dot", "-Tsvg", *style], input=graph)
        (ROOT / "docs" / "rules.svg").write_bytes(drawn)

        subprocess.run([*snakemake, *config], cwd=ROOT, check=True)
        browser = Browser(folder / "chromium")
        try:
            browser.resize(1440, 1300, scale=0.75)
            browser.open(f"{(folder / 'build/report/index.html').as_uri()}#target=sm_90&kernel={KERNEL}")
            browser.click(".panes > :nth-child(2) button", "3-vectorize")
            browser.click(".line", "math.exp")
            browser.run("document.querySelector('.code').scrollTop = 18 * 21")
            browser.screenshot(ROOT / "docs" / "report.webp", format="webp", quality=82)
        finally:
            browser.close()


if __name__ == "__main__":
    main()
