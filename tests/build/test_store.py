import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from commands import write

from gpucodegen.build.cache.store import Store
from gpucodegen.formats.stage import Product

BLOCK = 4096


def key(number):
    return {"file:in": str(number)}


def product(number):
    return Product({"a": b"%d\n" % number, "constants/b.bin": bytes(100), "empty": b""}, "a remark\n")


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def store(tmp_path, warnings):
    return Store(tmp_path / "cache", 10 * BLOCK, warnings.append)


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: own[:-1],
        lambda own, other: own[:-5] + b"\x01" + own[-4:],
        lambda own, other: b"",
        lambda own, other: other,
    ],
    ids=["short", "flipped", "empty", "another's"],
)
def test_a_damaged_entry_is_a_miss_and_can_be_replaced(store, warnings, damage):
    store.put(key(1), product(1))
    (own,) = (entry.path for entry in store.entries())
    store.put(key(2), product(2))
    (other,) = {entry.path for entry in store.entries()} - {own}
    own.write_bytes(damage(own.read_bytes(), other.read_bytes()))
    assert store.get(key(1)) is None
    assert "damaged" in warnings[0]
    store.put(key(1), product(1))
    assert store.get(key(1)) == product(1)


def test_the_store_keeps_to_its_limit_by_dropping_what_was_used_least_recently(store):
    for number in range(10):
        store.put(key(number), product(number))
    for entry in store.entries():
        os.utime(entry.path, (0, 0))
    assert store.get(key(0)) == product(0)
    for number in range(10, 16):
        # Each as a build of its own, which knows the size only from the folder.
        Store(store.folder, store.limit).put(key(number), product(number))
        assert sum(entry.size for entry in store.entries()) <= store.limit
    assert all(store.get(key(number)) for number in (0, *range(10, 16)))


def test_builds_may_write_read_and_prune_at_once(store, warnings):
    def build(first):
        own = Store(store.folder, store.limit, warnings.append)
        for number in (step % 14 for step in range(first, first + 60)):
            assert own.get(key(number)) in (None, product(number))
            own.put(key(number), product(number))

    with ThreadPoolExecutor(4) as builds:
        list(builds.map(build, range(4)))
    assert warnings == []


def test_pruning_removes_old_partial_entries_and_nothing_of_the_users(store):
    store.put(key(1), product(1))
    shard = store.entries()[0].path.parent
    os.utime(write(shard / "killed.partial", ""), (0, 0))
    kept = [write(shard / "under-way.partial", ""), write(store.folder / "notes.txt", "")]
    assert len(store.prune(0)) == 1
    assert [*shard.iterdir(), *store.folder.glob("*.txt")] == kept


def test_a_store_that_cannot_be_written_costs_one_warning(toy):
    write(toy.cache.parent, "A file where the folder should be stops even root.")
    output = toy.snakemake("--config", "job_per=kernel")
    assert output.count("warning: cannot write to the cache") == 1
    assert output.endswith("\n2 built, 0 cached, 0 failed\n")


def test_the_cache_command_shows_prunes_and_clears(built):
    shown = built.gpucodegen("cache")
    assert f"folder   {built.cache}\nentries  24\nsize     98.3 KB of 5.0 GB\n" in shown
    assert "removed  14 entries" in built.gpucodegen("cache", "prune", "--limit", "40KiB")
    assert "entries  0\n" in built.gpucodegen("cache", "clear")
    assert "cache_limit" in built.gpucodegen("cache", "prune", "--limit", "some", fails=True)
