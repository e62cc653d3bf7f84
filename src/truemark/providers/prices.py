"""What tokens cost, from the price list that ships with genai-prices. Nothing is fetched."""

from truemark.providers import hosts
from truemark.providers.spec import TargetSpec
from truemark.records import Usage

_PRICE_LISTS = {"gemini": "google", "xai": "x-ai"}


def price(spec: TargetSpec, usage: Usage, model: str | None = None) -> float | None:
    """US dollars at list price, for `model` if the reply named one. None when it is not known."""
    if usage.cost is not None:
        return usage.cost
    if usage.input_tokens is None or usage.output_tokens is None:
        return None
    if spec.kind == "ollama" or not hosts.at_own_address(spec):
        return None
    import genai_prices

    seller, model = spec.kind, model or spec.subject
    if seller == "vercel":  # The gateway charges each maker's own price.
        seller, _, model = (model if "/" in model else spec.subject).partition("/")
    tokens = genai_prices.Usage(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens)
    try:
        found = genai_prices.calc_price(tokens, model, provider_id=_PRICE_LISTS.get(seller, seller))
    except LookupError:
        return None
    return float(found.total_price)
