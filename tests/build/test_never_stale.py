"""After any sequence of changes, an incremental build has the same bytes as a clean one."""

import os
import shutil
from itertools import islice
from random import Random

import pytest
from commands import built_files, contents
from effort import examples
from toy import Toy

from gpucodegen.compiler.stages.table import EVERY_STAGE

NAMES = ("a", "a/b", "c d")
SOURCES = (("one",), ("two",), ("// A comment.", "one"), ("one", "address: raise CompileError('too wide')"))


# Set these for another or a longer search.
SEED = int(os.environ.get("NEVER_STALE_SEED", 1))
BUILDS = int(os.environ.get("NEVER_STALE_BUILDS", examples(12).max_examples))


class Checkout:
    def __init__(self, scratch):
        self.toy = Toy(scratch / "project", scratch / "cache")
        self.toy.kernel("a", "one")
        self.limit = ""

    def kernels(self):
        return sorted((self.toy / "kernels").rglob("*.mlir"))

    def write_kernel(self, random):
        self.toy.kernel(random.choice(NAMES), *random.choice(SOURCES))

    def edit_kernel_with_an_old_date(self, random):
        file = random.choice(self.kernels())
        file.write_text("\n".join(random.choice(SOURCES)) + "\n")
        os.utime(file, (1, 1))

    def rename_kernel(self, random):
        new = self.toy / f"kernels/{random.choice(NAMES)}.mlir"
        new.parent.mkdir(exist_ok=True)
        random.choice(self.kernels()).replace(new)

    def remove_kernel(self, random):
        if len(self.kernels()) > 1:
            random.choice(self.kernels()).unlink()

    def change_setting(self, random):
        self.limit = random.choice(sorted({"", "1024", "2048"} - {self.limit}))

    def change_target(self, random):
        file = self.toy / "configs/targets/gfx942.yaml"
        old, new = ("1024", "512") if "max_threads: 1024" in file.read_text() else ("512", "1024")
        self.toy.replace(file, f"max_threads: {old}", f"max_threads: {new}")

    def change_tuning(self, random):
        file = self.toy.tune("a", random.choice([32, 64]), "gfx942")
        if random.random() < 0.3:
            file.unlink()

    def change_compiler(self, random):
        self.toy.set_stage(random.choice(EVERY_STAGE).module, random.randrange(2), random.randrange(2))

    def change_tool(self, random):
        self.toy.set_linker(random.choice(["19.0", "20.0", "21.0"]))

    def delete_built_file(self, random):
        if files := sorted(built_files(self.toy / "build").values()):
            random.choice(files).unlink()

    def delete_state(self, random):
        shutil.rmtree(random.choice([self.toy / ".snakemake", self.toy.cache]), ignore_errors=True)

    def damage_store(self, random):
        for entry in sorted(self.toy.cache.glob("*/??/*")):
            if random.random() < 0.3:
                entry.write_bytes(entry.read_bytes()[:-1] + b"?")

    CHANGES = (
        write_kernel,
        write_kernel,
        edit_kernel_with_an_old_date,
        rename_kernel,
        remove_kernel,
        change_setting,
        change_target,
        change_tuning,
        change_compiler,
        change_tool,
        delete_built_file,
        delete_state,
        damage_store,
    )


def changes(random):
    """Dealt like cards, so that even a short search makes every kind of change."""
    while True:
        yield from random.sample(Checkout.CHANGES, len(Checkout.CHANGES))


@pytest.mark.long
def test_an_incremental_build_is_as_a_clean_one(tmp_path):
    random, checkout = Random(SEED), Checkout(tmp_path)
    deck, toy = changes(random), checkout.toy
    for number in range(BUILDS):
        fails = any("raise" in file.read_text() for file in checkout.kernels())
        config = ("--config", "targets=gfx942", f"shared_memory_limit={checkout.limit}")
        print(toy.snakemake(*config, f"job_per={random.choice(['stage', 'stage', 'kernel'])}", fails=fails))
        toy.snakemake(*config, f"out=clean-{number}", "cache_limit=0", "job_per=kernel", fails=fails)
        assert toy.built() == contents(toy / f"clean-{number}")
        for change in islice(deck, random.randint(1, 4)):
            print(change.__name__)
            change(checkout, random)
