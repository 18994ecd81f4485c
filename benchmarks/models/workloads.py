"""The models, with their pretrained weights, and what a user would ask of each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

NEW_TOKENS = 32
_PROMPT = "The three things that every visitor to a small fishing town in the north should know about are"


@dataclass(frozen=True)
class Loaded:
    """`ways` give the same result, as one tensor. Compilers take the first, and eager PyTorch its fastest."""

    modules: list[Any]  # Whose `forward` is to be compiled.
    ways: list[Callable[[], Any]]


@dataclass(frozen=True)
class Workload:
    checkpoint: str
    task: str
    loader: Callable[[str, str], Loaded]
    tolerance: float = 1e-4  # Of the difference from eager's result, relative to that, as root mean squares.
    generates: bool = False  # Its result has a row of logits for each new token.

    def load(self, device: str = "cpu") -> Loaded:
        return self.loader(self.checkpoint, device)


def _encoder(checkpoint: str, device: str) -> Loaded:
    import torch
    from transformers import AutoModel

    model, random = AutoModel.from_pretrained(checkpoint).to(device), torch.Generator().manual_seed(0)
    tokens = torch.randint(1000, model.config.vocab_size, (8, 64), generator=random).to(device)
    mask = (torch.arange(64) < torch.arange(64, 32, -4)[:, None]).long().to(device)
    return Loaded([model], [lambda: model(input_ids=tokens, attention_mask=mask).last_hidden_state])


def _classifier(checkpoint: str, device: str) -> Loaded:
    import torch
    from transformers import AutoModelForImageClassification

    model = AutoModelForImageClassification.from_pretrained(checkpoint).to(device)
    image = torch.randn(1, 3, 224, 224, generator=torch.Generator().manual_seed(0)).to(device)
    # Eager's convolutions may be faster with the channels last.
    layouts = (torch.contiguous_format, torch.channels_last)
    images = [image.contiguous(memory_format=each) for each in layouts]
    return Loaded([model], [partial(lambda each: model(pixel_values=each).logits, each) for each in images])


def _transcriber(checkpoint: str, device: str) -> Loaded:
    import torch
    from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

    model = WhisperForConditionalGeneration.from_pretrained(checkpoint).to(device)
    extractor = WhisperFeatureExtractor.from_pretrained(checkpoint)
    rate = extractor.sampling_rate
    sound = torch.randn(30 * rate, generator=torch.Generator().manual_seed(0)).numpy() / 10
    features = extractor(sound, sampling_rate=rate, return_tensors="pt").input_features.to(device)
    ways = _generating(model, input_features=features, language="en", task="transcribe")
    return Loaded([model, model.get_encoder()], ways)


def _decoder(checkpoint: str, device: str) -> Loaded:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.bfloat16).to(device)
    prompt = AutoTokenizer.from_pretrained(checkpoint)(_PROMPT, return_tensors="pt").to(device)
    return Loaded([model], _generating(model, **prompt))


def _training(_: str, device: str) -> Loaded:
    """From random weights. Eager's optimiser may be faster as one fused op."""
    import torch

    from benchmarks.models.trained import Transformer

    torch.manual_seed(0)
    model = Transformer(vocabulary=4096, width=256, heads=4, layers=4).to(device)
    tokens = torch.randint(4096, (8, 129)).to(device)
    optimizers = [torch.optim.AdamW(model.parameters(), fused=fused) for fused in (False, True)]
    updates = [SimpleNamespace(forward=lambda each=each: each.step()) for each in optimizers]

    def step(update: Any) -> Any:
        model.zero_grad()
        with torch.enable_grad():
            model(tokens).backward()
        update.forward()
        return torch.cat([each.grad.flatten() for each in model.logits[1].parameters()])

    return Loaded([model, updates[0]], [partial(step, each) for each in updates])


def _generating(model: Any, **arguments: Any) -> list[Callable[[], Any]]:
    """Greedily: with a static cache, and with one that grows."""
    import torch

    def logits(**cache: str) -> Any:
        result = model.generate(
            **arguments,
            **cache,
            do_sample=False,
            min_new_tokens=NEW_TOKENS,
            max_new_tokens=NEW_TOKENS,
            disable_compile=True,  # Or on a GPU it would put Inductor in eager's place.
            return_dict_in_generate=True,
            output_scores=True,
        )
        return torch.cat(list(result.scores))

    return [partial(logits, cache_implementation="static"), logits]


WORKLOADS = {
    "minilm": Workload("sentence-transformers/all-MiniLM-L6-v2", "MiniLM, 8 x 64 tokens", _encoder),
    "resnet": Workload("microsoft/resnet-50", "ResNet-50, one image", _classifier),
    "whisper": Workload(
        "openai/whisper-tiny", f"Whisper-tiny, 30 s to {NEW_TOKENS} tokens", _transcriber, generates=True
    ),
    "smollm": Workload(
        "HuggingFaceTB/SmolLM2-135M",
        f"SmolLM2-135M in bf16, {NEW_TOKENS} tokens",
        _decoder,
        tolerance=0.1,
        generates=True,
    ),
    "training": Workload("", "A training step of a 4-layer transformer, 8 x 128 tokens", _training),
}
