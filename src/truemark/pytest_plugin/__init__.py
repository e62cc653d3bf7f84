"""truemark in pytest. This loads in every pytest run, so the rest is imported only when it is used."""

from pathlib import Path
from typing import TYPE_CHECKING

from truemark.pytest_plugin.assertions import assert_grounded

if TYPE_CHECKING:
    import pytest

__all__ = ["assert_grounded"]

SUITES_OPTION = "truemark_suites"


def pytest_addoption(parser: "pytest.Parser") -> None:
    parser.addini(SUITES_OPTION, "Suite files whose cases are collected as tests.", type="paths", default=[])


def pytest_configure(config: "pytest.Config") -> None:
    """A plain `pytest` at the project's root runs the listed suites, even those outside `testpaths`."""
    if config.args_source == config.ArgsSource.ARGS or config.invocation_params.dir != config.rootpath:
        return
    searched = [Path(argument).resolve() for argument in config.args]
    for suite in _listed_suites(config):
        # A missing file is passed on too, for pytest to report.
        if not suite.is_file() or not any(map(suite.is_relative_to, searched)):
            config.args.append(str(suite))


def pytest_collect_file(file_path: Path, parent: "pytest.Collector") -> "pytest.Collector | None":
    """A suite calls models and costs money, so it is collected only when it is named."""
    if file_path.suffix not in (".yaml", ".yml"):
        return None
    listed = file_path.resolve() in _listed_suites(parent.config)
    if not listed and not (parent.session.isinitpath(file_path) and _looks_like_a_suite(file_path)):
        return None
    from truemark.pytest_plugin.suites import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)


def _listed_suites(config: "pytest.Config") -> list[Path]:
    return [path.resolve() for path in config.getini(SUITES_OPTION)]


def _looks_like_a_suite(path: Path) -> bool:
    """Other plug-ins collect YAML files too."""
    from truemark.inputs.files import read_text

    text = read_text(path)
    return "targets" in text and "cases" in text
