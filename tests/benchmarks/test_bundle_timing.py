"""The timing half, on a model of a GPU with its own clock, and the processes that it all runs in."""

import json
import os
import signal
import threading
import time
from types import SimpleNamespace

import pytest


class Clocks:
    """In microseconds. The GPU starts on work once it is free and the host has queued it."""

    def __init__(self):
        self.host = self.gpu = 0.0
        self.cache_is_warm = False

    def queue(self, gpu_time, host_time=5):
        self.host += host_time
        self.gpu = max(self.gpu, self.host) + gpu_time

    def kernel(self, gpu_time, host_time):
        self.queue(gpu_time / (2 if self.cache_is_warm else 1), host_time)
        self.cache_is_warm = True

    def sum(self):
        self.queue(70)
        self.cache_is_warm = False

    def wait(self):
        self.host = max(self.host, self.gpu)


@pytest.fixture
def clocks(torch, monkeypatch):
    clocks = Clocks()

    class Event:
        def __init__(self, enable_timing):
            self.synchronize = clocks.wait

        def record(self):
            clocks.queue(0)
            self.time = clocks.gpu

        def query(self):
            return self.time <= clocks.host

        def elapsed_time(self, end):
            return (end.time - self.time) / 1000

    cuda = SimpleNamespace(
        Event=Event,
        _sleep=lambda cycles: clocks.queue(cycles / 2000),
        get_device_properties=lambda _: SimpleNamespace(L2_cache_size=1),
    )
    model = SimpleNamespace(cuda=cuda, float32=None, ones=lambda *_, **__: clocks)
    monkeypatch.setattr("benchmarks.bundle.timing.torch", model)
    return clocks


def test_only_the_gpus_time_counts_with_a_cold_cache(clocks):
    from benchmarks.bundle.timing import time_with_torch

    works = {
        "slow to launch": lambda: clocks.kernel(10, host_time=3000),
        "slow to run": lambda: clocks.kernel(200_000, host_time=20),
        "waits": lambda: (clocks.kernel(10, host_time=20), clocks.wait()),
    }
    times = time_with_torch(works, announce=lambda _: None)
    assert [times[name]["microseconds"] for name in list(works)[:2]] == pytest.approx([10, 200_000])
    assert [timing["includes_host"] for timing in times.values()] == [False, False, True]
    assert times["slow to run"]["samples"] == 5


def test_the_report_compares_with_the_best_peer(tmp_path):
    from benchmarks.bundle.report import Report

    def timing(microseconds):
        return {"microseconds": microseconds, "includes_host": False}

    report = Report({"copy_bytes_per_second": 2e12}, {"a": ["default"], "b": ["default"]}, tmp_path / "r")
    outcome = {
        "builds": {"default": {"problem": None, "error_share": 0.25, "time": timing(100)}},
        "peers": {"eager": timing(300), "cudnn": timing(80), "torch.compile": timing(90)},
        "bytes": 10**8,
    }
    (row,) = report.add("a", outcome)
    assert row.split() == ["a", "ok", "0.25", "100.0", "80.0", "90.0", "0.80", "50%"]
    kernels = json.loads((tmp_path / "r").read_text())["kernels"]
    assert kernels["a"]["builds"]["default"]["best_peer"] == "cudnn"
    assert kernels["b"]["builds"]["default"] == {"problem": "not run"}
    assert report.summary().startswith("1 of 2 builds passed")


class ScriptedTrial:
    """Does what each label says."""

    def __init__(self, job):
        self._job = job
        if job.compiled and job.name == "kills the compiler":
            os.kill(os.getpid(), signal.SIGKILL)

    def run(self, announce):
        for label in self._job.labels:
            announce(label)
            if label == "hangs":
                threading.Event().wait()
            if label == "dies":
                os._exit(3)
            announce(None)
        return {"builds": {label: {"problem": None} for label in self._job.labels}}


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_hang_or_a_crash_costs_only_its_own_build(torch, monkeypatch):
    from benchmarks.bundle import process, schedule

    # Whatever the load, only the build that hangs runs out of time.
    receive, last = process.Child.receive, {}

    def impatient(child, seconds, since):
        last[child] = receive(child, 0 if last.get(child) == "hangs" else 600, time.monotonic())
        return last[child]

    monkeypatch.setattr(process.Child, "receive", impatient)
    monkeypatch.setattr(schedule, "Trial", ScriptedTrial)
    labels = {"k": ["a", "hangs", "b", "dies", "c"], "kills the compiler": ["d"]}
    jobs = [schedule.Job(name, None, each, "gpu", True, True, 0) for name, each in labels.items()]
    problems = {
        label: build["problem"]
        for _, outcome in schedule.run_jobs(jobs, schedule.Limits(2, 1, 1))
        for label, build in outcome.get("builds", {}).items()
    }
    failures = {"hangs": "it took over 0 seconds", "dies": "its process ended with status 3"}
    assert problems == dict.fromkeys("abcd") | failures
    assert not process.multiprocessing.active_children()
