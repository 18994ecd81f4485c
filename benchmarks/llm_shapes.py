"""The linear layers and the attention of open language models, in bf16, as linalg sources."""

from typing import NamedTuple


class Linear(NamedTuple):
    """`m` tokens, through a weight of `n` by `k`."""

    m: int
    n: int
    k: int

    @property
    def name(self) -> str:
        return "llm_linear/{}x{}x{}".format(*self)

    @property
    def source(self) -> bytes:
        return _LINEAR.format(**self._asdict()).encode()


class _Attention(NamedTuple):
    batch: int
    heads: int
    kv_heads: int
    head_size: int
    keys: int

    def _source_with(self, queries: int, score: str) -> bytes:
        batch, heads, kv_heads, size, keys = self
        rows = f"{batch}x{kv_heads}x{heads // kv_heads}x{queries}"
        return _ATTENTION.format(
            whole=f"tensor<{batch}x{heads}x{queries}x{size}xbf16>",
            kv=f"tensor<{batch}x{kv_heads}x{keys}x{size}xbf16>",
            grouped=f"tensor<{rows}x{size}xbf16>",
            grouped_shape=f"{rows}x{size}".replace("x", ", "),
            scores=f"tensor<{rows}x{keys}xf32>",
            sums=f"tensor<{rows}x{size}xf32>",
            scale=f"{size**-0.5:.9e}",
            score=score,
        ).encode()

    @property
    def name(self) -> str:
        return "llm_{}/{}x{}over{}x{}_{}".format(type(self).__name__.lower(), *self)


class Prefill(_Attention):
    @property
    def source(self) -> bytes:
        return self._source_with(self.keys, _CAUSAL)


class Decode(_Attention):
    @property
    def source(self) -> bytes:
        return self._source_with(1, _UNMASKED)


# The weights are those of Llama 3 8B and 70B, Qwen2.5 7B and DeepSeek-V3, whole or in a tensor-parallel part.
LINEARS = (
    Linear(4096, 4096, 4096),
    Linear(8192, 28672, 4096),
    Linear(2048, 6144, 4096),
    Linear(2048, 4096, 14336),
    Linear(4096, 10240, 8192),
    Linear(1024, 8192, 28672),
    Linear(3000, 4608, 3584),
    Linear(1024, 3584, 18944),
    Linear(512, 4096, 4096),
    Linear(512, 1536, 7168),
    Linear(256, 12288, 7168),
    Linear(256, 1280, 8192),
    Linear(128, 28672, 4096),
    Linear(128, 7168, 2048),
    Linear(64, 4096, 14336),
    Linear(32, 6144, 4096),
    Linear(16, 8192, 8192),
    Linear(8, 128256, 4096),
    Linear(1, 4096, 4096),
    Linear(1, 1280, 8192),
)
PREFILLS = (
    Prefill(1, 32, 8, 128, 4096),
    Prefill(1, 32, 8, 128, 8192),
    Prefill(4, 32, 8, 128, 2048),
    Prefill(1, 32, 8, 128, 1024),
    Prefill(16, 32, 8, 128, 512),
    Prefill(32, 32, 8, 128, 256),
    Prefill(1, 64, 8, 128, 4096),
    Prefill(1, 8, 1, 128, 16384),
    Prefill(1, 8, 1, 128, 2048),
    Prefill(2, 28, 4, 128, 3000),
    Prefill(1, 28, 4, 128, 1536),
    Prefill(2, 32, 32, 128, 4096),
    Prefill(8, 32, 32, 128, 1024),
    Prefill(1, 32, 8, 64, 8192),
    Prefill(4, 32, 8, 64, 2048),
    Prefill(1, 64, 8, 64, 4096),
    Prefill(8, 12, 12, 64, 1024),
    Prefill(1, 16, 8, 256, 4096),
    Prefill(4, 8, 4, 256, 2048),
    Prefill(1, 8, 1, 256, 8192),
)
# By name, with the two kinds in turn, so that a run that is cut short has some of each.
SHAPES = {shape.name: shape for pair in zip(LINEARS, PREFILLS, strict=True) for shape in pair}

_LINEAR = """\
#x = affine_map<(m, n, k) -> (m, k)>
#weight = affine_map<(m, n, k) -> (n, k)>
#sums = affine_map<(m, n, k) -> (m, n)>
func.func @main(%x: tensor<{m}x{k}xbf16>, %weight: tensor<{n}x{k}xbf16>) -> tensor<{m}x{n}xbf16> {{
  %zeros = arith.constant dense<0.0> : tensor<{m}x{n}xf32>
  %sums = linalg.matmul indexing_maps = [#x, #weight, #sums]
    ins(%x, %weight : tensor<{m}x{k}xbf16>, tensor<{n}x{k}xbf16>)
    outs(%zeros : tensor<{m}x{n}xf32>) -> tensor<{m}x{n}xf32>
  %result = arith.truncf %sums : tensor<{m}x{n}xf32> to tensor<{m}x{n}xbf16>
  return %result : tensor<{m}x{n}xbf16>
}}
"""
_UNMASKED = "%score = arith.mulf %product, %scale : f32"
_CAUSAL = """%hidden = arith.constant 0xFF800000 : f32
    %query = linalg.index 3 : index
    %key = linalg.index 4 : index
    %is_visible = arith.cmpi sle, %key, %query : index
    %scaled = arith.mulf %product, %scale : f32
    %score = arith.select %is_visible, %scaled, %hidden : f32"""
_ATTENTION = """\
#queries = affine_map<(b, h, g, i, j, d) -> (b, h, g, i, d)>
#keys = affine_map<(b, h, g, i, j, d) -> (b, h, j, d)>
#pairs = affine_map<(b, h, g, i, j, d) -> (b, h, g, i, j)>
#each = affine_map<(b, h, g, i, j) -> (b, h, g, i, j)>
func.func @main(%q: {whole}, %k: {kv}, %v: {kv}) -> {whole} {{
  %grouped = tensor.expand_shape %q [[0], [1, 2], [3], [4]] output_shape [{grouped_shape}]
    : {whole} into {grouped}
  %no_scores = arith.constant dense<0.0> : {scores}
  %products = linalg.contract indexing_maps = [#queries, #keys, #pairs]
    ins(%grouped, %k : {grouped}, {kv}) outs(%no_scores : {scores}) -> {scores}
  %empty = tensor.empty() : {scores}
  %scores = linalg.generic {{
    indexing_maps = [#each, #each],
    iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]
  }} ins(%products : {scores}) outs(%empty : {scores}) {{
  ^bb0(%product: f32, %unused: f32):
    %scale = arith.constant {scale} : f32
    {score}
    linalg.yield %score : f32
  }} -> {scores}
  %weights = linalg.softmax dimension(4) ins(%scores : {scores}) outs(%empty : {scores}) -> {scores}
  %no_sums = arith.constant dense<0.0> : {sums}
  %sums = linalg.contract indexing_maps = [#pairs, #keys, #queries]
    ins(%weights, %v : {scores}, {kv}) outs(%no_sums : {sums}) -> {sums}
  %rounded = arith.truncf %sums : {sums} to {grouped}
  %result = tensor.collapse_shape %rounded [[0], [1, 2], [3], [4]] : {grouped} into {whole}
  return %result : {whole}
}}
"""
