"""What a pipeline is asked: never the reference, nor the text of what it should hear."""

from collections.abc import Mapping
from dataclasses import replace

from truemark.providers import TRANSCRIPT, TargetSpec
from truemark.providers.body import BodyTemplate
from truemark.records import Case, Columns, Request
from truemark.suite.settings import Settings
from truemark.suite.source import Source
from truemark.suite.suite import Suite

PROMPT = """Translate this from {{ source_name }} into {{ target_name }}. \
Answer with the translation and nothing else.

{{ input }}"""
BODY = {name: f"{{{{ {name} }}}}" for name in ("input", "source_language", "target_language")}
_DEFAULTS = {
    "prompt": PROMPT,
    "slices": ["source_language", "target_language", "mode"],
    # The pipeline's own failures score 0, and must not make a bad run vanish as broken. But where next to
    # nothing was translated, the cause is an outage or a slip in the suite, and no quality was measured.
    "max_errors": 0.9,
}


class TranslationSuite(Suite):
    def request(self, case: Case) -> Request:
        shown = Columns(case.columns, input="") if case.audio else Columns(case.columns)
        del shown["expected"]
        prompt = self.prompt.render(Columns(shown, input=TRANSCRIPT) if case.audio else shown)
        system = self.system.render(shown) if self.system else None
        return Request(replace(case, columns=shown), prompt, system)


def with_defaults(settings: Settings) -> Settings:
    update = {key: value for key, value in _DEFAULTS.items() if key not in settings.model_fields_set}
    named = (check if isinstance(check, dict) else [check] for check in settings.checks)
    if not any("translation" in keys for keys in named):
        update["checks"] = [*settings.checks, "translation"]
    update["targets"] = list(map(_with_body, settings.targets))
    return settings.model_copy(update=update)


def _with_body(target: object) -> object:
    """An endpoint of one's own is by default sent the text and its languages, not a chat model's prompt."""
    if isinstance(target, str) and target.startswith(("http://", "https://")):
        target = {"url": target}
    return {"body": BODY, **target} if isinstance(target, dict) and "url" in target else target


def check_asking(source: Source, suite: Suite, targets: Mapping[int, TargetSpec]) -> None:
    """Add to the source's problems whatever would keep a case from being asked and scored fairly."""
    for key, template in (("system", suite.system), ("prompt", suite.prompt)):
        if template and "expected" in template.variables:
            source.complain(f"The {key} uses `expected`, but a pipeline is never shown the reference.", key)
    voice = next((case for case in suite.cases if case.audio), None)
    for index, target in targets.items():
        with source.reading("targets", index):
            _check_target(target, suite, voice)
    scoring = [rule for rule in suite.rules if rule.kind == "translation"]
    for rule in scoring:
        if rule is not scoring[0] or rule.branch:
            source.complain_at(rule.line, "One `translation` check scores all cases, with no when or unless.")


def _check_target(target: TargetSpec, suite: Suite, voice: Case | None) -> None:
    used = target.columns() | (BodyTemplate(target.body).variables if target.url else set())
    if "expected" in used:
        raise ValueError(f"'{target.name}' uses `expected`, but a pipeline is never shown the reference.")
    if voice and not target.takes_audio:
        raise ValueError(
            f"'{target.name}' cannot hear the voice cases. Give it a model to `transcribe` with, as in "
            "{model: ..., transcribe: openai:whisper-1}, or set `modes: [chat]`."
        )
    if voice and target.transcribe and TRANSCRIPT not in suite.request(voice).prompt:
        raise ValueError(
            f"The prompt has no place for what '{target.name}' hears. Add {{{{ input }}}} to it."
        )
