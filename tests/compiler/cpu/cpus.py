"""CPU targets for tests, which give the same verdict on any host."""

from gpucodegen.build.inputs.config import load_target

HOST = load_target("cpu").on_this_host()


def cpu(**facts):
    return HOST.model_copy(update=facts)


# What every chip of the host's architecture has, so its vectors are the narrowest.
BASELINE = cpu(features="", chip="generic")
# These are only compiled for.
AVX512 = cpu(triple="x86_64-unknown-linux-gnu", chip="icelake-server", features="+avx512f,+avx512vl,+fma")
AVX2 = cpu(triple="x86_64-unknown-linux-gnu", chip="znver3", features="+avx2,+fma")
ARM = cpu(triple="aarch64-unknown-linux-gnu", chip="neoverse-n1", features="+neon,+fp-armv8")
