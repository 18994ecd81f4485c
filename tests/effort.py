"""How many examples a property gets."""

from hypothesis import settings

WHOLE, QUICK = 100, 60  # Hypothesis's default number, in `make test-whole` and in `make test`.


def examples(whole):
    return settings(max_examples=max(whole * settings.default.max_examples // WHOLE, min(whole, 3)))
