"""What tokens and audio cost: the target's own `price`, or the list that ships with genai-prices."""

from functools import lru_cache
from typing import NamedTuple

from truemark.providers.hosts import HOSTS, OPENAI_MODEL
from truemark.providers.spec import ModelSpec
from truemark.records import Usage

MILLION = 1_000_000
_PRICE_LISTS = {"gemini": "google", "xai": "x-ai"}


class _Rates(NamedTuple):
    """US dollars for a million tokens."""

    input: float
    cached: float
    output: float


def price(
    spec: ModelSpec, usage: Usage, model: str | None = None, *, cached: int = 0, surcharge: float = 0
) -> float | None:
    """US dollars, for `model` if the reply named a known one. None when it is not known.

    `cached` of the input tokens were read from the provider's cache. `surcharge` is what writing to it added,
    counted in input tokens.
    """
    is_stated = usage.cost is not None and not spec.price
    if is_stated or usage.input_tokens is None or usage.output_tokens is None:
        return usage.cost
    thousands = usage.input_tokens // 1000 + 1
    rates = (
        _Rates(spec.price.input, spec.price.input, spec.price.output)
        if spec.price
        else _listed(spec.kind, model or "", thousands) or _listed(spec.kind, spec.subject, thousands)
    )
    if rates is None:
        return None
    saved = min(cached, usage.input_tokens) * (rates.input - rates.cached)
    return (
        (usage.input_tokens + surcharge) * rates.input - saved + usage.output_tokens * rates.output
    ) / MILLION


def audio_price(spec: ModelSpec, seconds: float) -> float | None:
    """US dollars for a transcription that is billed by its length. None when it is not known."""
    if spec.price and spec.price.minute is not None:
        return spec.price.minute * seconds / 60
    import genai_prices

    heard = genai_prices.Usage(audio_seconds=seconds, input_audio_seconds=seconds)
    try:
        found = genai_prices.calc_price(
            heard, spec.subject, provider_id=_PRICE_LISTS.get(spec.kind, spec.kind)
        )
    except LookupError:
        return None
    return float(found.total_price) or None


@lru_cache(maxsize=1024)
def _listed(kind: str, model: str, thousands: int) -> _Rates | None:
    """The rates for a prompt of this many thousand tokens, since long prompts can cost more."""
    # `openai:` also stands for any compatible server, whose models are not worth loading the list for.
    if kind not in HOSTS or kind == "ollama" or (kind == "openai" and not OPENAI_MODEL.match(model)):
        return None
    import genai_prices

    if kind == "vercel":  # The gateway charges each maker's own price.
        kind, _, model = model.partition("/")
    tokens, provider = 1000 * thousands, _PRICE_LISTS.get(kind, kind)
    fresh = genai_prices.Usage(input_tokens=tokens, output_tokens=1000)
    cached = genai_prices.Usage(input_tokens=tokens, cache_read_tokens=tokens)
    try:
        found, again = (
            genai_prices.calc_price(each, model, provider_id=provider) for each in (fresh, cached)
        )
    except LookupError:
        return None
    full, reduced = (float(each.input_price * 1000 / thousands) for each in (found, again))
    return _Rates(full, reduced, float(found.output_price * 1000))
