"""The gate inside an application. Run it with: python guard.py"""

from truemark import Gate

PASSAGES = ["A day pass costs 12 EUR and is valid for 24 hours.", "A monthly pass costs 29 EUR."]


def generate(query: str, context: list[str], feedback: str) -> str:
    """A scripted stand-in for your model: it gets the price wrong until it is told so.

    A real one would send the query, the context and the feedback to a model.
    """
    return "A day pass costs 12 EUR." if feedback else "A day pass costs 9 EUR."


if __name__ == "__main__":
    guarded = Gate().guard(generate, query="How much does a day pass cost?", context=PASSAGES)
    for verdict in guarded.trail:
        print(f"{verdict.decision}: {verdict.reason}")
    print(f"The user sees: {guarded.text}")
