"""The Jinja environment of every page. It escapes all values, and a misspelt name is an error."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from truemark.report import wording
from truemark.report.html.heat import heat_map
from truemark.report.screen import counted
from truemark.templates import as_text


def environment(*packages: str) -> Environment:
    """Templates come from the `templates` folder of each of these packages, and then from the shared one."""
    pages = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, __package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    pages.filters.update(
        share=wording.share,
        interval=wording.interval,
        rank=wording.rank,
        breakdown=wording.breakdown,
        dollars=wording.dollars,
        tokens=wording.tokens,
        resume_command=wording.resume_command,
        heat_map=heat_map,
        as_text=as_text,
        counted=counted,
        number="{:,}".format,
        moment="{:%Y-%m-%d %H:%M} UTC".format,
    )
    return pages


def stylesheet(pages: Environment, *names: str) -> str:
    """The base styles, followed by those in these files among the templates."""
    return "\n".join(pages.get_template(name).render() for name in ("base.css", *names))
