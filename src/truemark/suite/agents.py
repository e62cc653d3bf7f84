"""What makes a trial more than one call: a suite's `tools`, `max_steps` and `user`."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from truemark.errors import meant_by
from truemark.inputs import usercode
from truemark.inputs.fields import dig, map_leaves
from truemark.providers import ModelSpec
from truemark.providers.hosts import TRIAL_PLACE
from truemark.providers.spec import BodyTemplate, python_function, takes_request, with_own_cap
from truemark.records import Case, Request
from truemark.suite.checks import SuiteCheck
from truemark.suite.source import CaseListing, SuiteSource
from truemark.suite.tools import COLUMN, SuiteTool, declares_tools, listed_tools, own_tools, read_tool
from truemark.suite.values import CellStyle, refuse_error_cells
from truemark.tables import holds_only_text
from truemark.templates import Template, templates_in

if TYPE_CHECKING:
    from truemark.suite.suite import Suite, SuiteSettings

MAX_STEPS = 1000
MAX_TURNS = 200


class UserKeys(BaseModel):
    """What `user` takes besides the keys of a target."""

    model_config = ConfigDict(defer_build=True)

    goal: Any = Field(None, description="What the user wants: a template. By default, the column `goal`.")
    max_turns: int = Field(6, ge=1, le=MAX_TURNS, description="The most messages that the user sends.")


class User(NamedTuple):
    """A simulated user. One that is no chat model needs no `goal`."""

    model: ModelSpec
    goal: Template | None
    max_turns: int

    def talks_in(self, case: Case) -> bool:
        """A case whose goal is blank is asked once."""
        return self.goal is None or bool(self.goal.render(case.columns).strip())


@dataclass(frozen=True)
class Agent:
    """With `reads_cases`, each case's own `tools` are offered too. `style` is that of their file."""

    tools: tuple[SuiteTool, ...] = ()
    max_steps: int = 1
    user: User | None = None
    reads_cases: bool = False
    style: CellStyle = field(default_factory=CellStyle)
    own_columns: frozenset[str] = frozenset()

    @property
    def has_tools(self) -> bool:
        return bool(self.tools) or self.reads_cases

    @property
    def columns(self) -> set[str]:
        """The columns that replies depend on."""
        return {*self.goal_columns, *self.own_columns}.union(*(tool.columns for tool in self.tools))

    @property
    def functions(self) -> list[str]:
        """The user's Python code that takes part in a trial."""
        scripted = [self.user.model.subject] if self.user and self.user.model.kind == "python" else []
        return [tool.function for tool in self.tools if tool.function] + scripted

    @property
    def goal_columns(self) -> frozenset[str]:
        if not self.user:
            return frozenset()
        return self.user.goal.variables if self.user.goal else frozenset({"goal"})

    def tools_for(self, case: Case) -> Sequence[SuiteTool]:
        """A case's own tool replaces the suite's of that name, unless it only declares it."""
        if not self.reads_cases:
            return self.tools
        tools = {tool.declared.name: tool for tool in self.tools}
        for own in own_tools(case):
            shared = tools.get(own.declared.name)
            if shared and not own.gives_results:
                own = replace(shared, declared=own.declared)
            tools[own.declared.name] = own
        return list(tools.values())

    def offers_tools_to(self, model: ModelSpec, folder: Path) -> bool:
        return self.has_tools and _takes_tools(model, folder)

    def max_calls(self, case: Case, *, has_tools: bool) -> tuple[int, int]:
        """The most turns of the user in one trial, and the most calls to the target for each."""
        turns = self.user.max_turns if self.user and self.user.talks_in(case) else 1
        loops = has_tools and any(tool.gives_results for tool in self.tools_for(case))
        return turns, self.max_steps if loops else 1

    def planned(self, model: ModelSpec, folder: Path) -> tuple[dict[str, Any], list[Any]]:
        """What this adds to a target's stored settings, and to its fingerprint. Both are empty if unused."""
        settings: dict[str, Any] = {}
        parts: list[Any] = []
        if self.offers_tools_to(model, folder):
            settings |= {"tools": [tool.declared.name for tool in self.tools], "max_steps": self.max_steps}
            parts += [self.max_steps, *(_fingerprint_parts(tool, folder) for tool in self.tools)]
        if user := self.user:
            own = {"goal": user.goal and user.goal.source, "max_turns": user.max_turns}
            settings["user"] = user.model.public() | own
            parts += [user.model.fingerprint(folder), own]
        return settings, parts


def _fingerprint_parts(tool: SuiteTool, folder: Path) -> Any:
    code = tool.function and usercode.code_of(tool.function, folder).digest
    returns = map_leaves(tool.returns, lambda leaf: leaf.source if isinstance(leaf, Template) else leaf)
    return tool.declared, code, returns


def _takes_tools(model: ModelSpec, folder: Path) -> bool:
    """A function finds the tools and their results in its second parameter."""
    with suppress(ValueError):  # A function that cannot be loaded is reported elsewhere.
        return model.is_model or (model.kind == "python" and takes_request(python_function(model, folder)))
    return False


def waits_for_user(request: Request) -> bool:
    """Whether the request asks nothing, so that a simulated user has to speak first."""
    case = request.case
    roles = [turn.role for turn in case.messages if turn.role != "system"]
    return not (request.prompt.strip() or case.parts or case.audio or roles[-1:] in (["user"], ["tool"]))


def runs_own_tools(settings: Mapping[str, Any]) -> bool:
    """Whether a target with these stored settings is a function that is offered none of the suite's."""
    return str(settings.get("model", "")).lower().startswith("python") and "tools" not in settings


def reports_calls(settings: Mapping[str, Any]) -> bool:
    """Whether a reply without calls, from a target with these stored settings, means that none was made."""
    is_set_up = settings.keys() & {"tools", "tool_calls"} or dig(settings, "params", "tools")
    return bool(is_set_up) or runs_own_tools(settings)


# Reading and validating.


def read_agent(source: SuiteSource, settings: "SuiteSettings", purpose: str) -> Agent:
    """To grade stored replies, neither the tools nor the user need work."""
    tools: dict[str, SuiteTool] = {}
    known_problems = len(source.problems)
    for index, item in enumerate(settings.tools):
        with source.reading("tools", index):
            for written in listed_tools(item, source.folder):
                tool = read_tool(written, source.folder)
                if tools.setdefault(tool.declared.name, tool) is not tool:
                    raise ValueError(f"Two tools are called '{tool.declared.name}'. Rename one.")
    user = None
    if settings.user is not None:
        with source.reading("user"):
            user = _read_user(source, settings.user, settings.max_tokens, purpose)
    if purpose == "grade":
        del source.problems[known_problems:]
    return Agent(tuple(tools.values()), settings.max_steps, user)


def _read_user(source: SuiteSource, written: Any, cap: int | None, purpose: str) -> User:
    own = {}
    if isinstance(written, dict):
        own = {key: value for key, value in written.items() if key in UserKeys.model_fields}
        written = {key: value for key, value in written.items() if key not in own}
    keys = source.document.validate(UserKeys, "user", data=own)
    model = source.document.validate(ModelSpec, "user", data=written)
    if model.kind == "column":
        raise ValueError("A column cannot answer back. Give `user` a model, a `url` or a Python function.")
    for fault in model.problems(source.folder):
        source.complain(fault, "user")
    if purpose == "run" and (missing := model.missing_key()):
        source.complain(missing, "user")
    goal = source.inlined(keys.goal)
    if not isinstance(goal, str | None):
        raise ValueError('`goal` is text, a template such as "{{ goal }}", or {file: NAME}.')
    goal = goal or ("{{ goal }}" if model.is_model else None)
    model = with_own_cap(model, cap) if model.is_model else model
    return User(model, Template(str(goal)) if goal else None, keys.max_turns)


def fitted_to_cases(
    source: SuiteSource,
    agent: Agent,
    listing: CaseListing,
    models: Iterable[ModelSpec],
    used: Collection[str],
) -> Agent:
    """The agent with the cases' own tools, unless the suite has `used` that column as data."""
    agent = replace(agent, style=CellStyle(is_text=holds_only_text(listing.file)))
    if COLUMN in used or COLUMN not in listing.cases.columns or not any(map(declares_tools, listing.cases)):
        return agent
    if not any(_takes_tools(model, source.folder) for model in models):
        return agent
    columns = {COLUMN}
    for case in filter(declares_tools, listing.cases.editing()):
        try:
            columns.update(*(tool.columns for tool in own_tools(case, checks_schemas=True)))
        except ValueError as error:
            source.problems.append(listing.problem(case, f"its tools: {error}"))
            del case.columns[COLUMN]
    return replace(agent, reads_cases=True, own_columns=frozenset(columns))


def validate_agent(
    source: SuiteSource, suite: "Suite", listing: CaseListing, models: Mapping[int, ModelSpec], purpose: str
) -> None:
    if purpose == "grade":
        return
    agent = suite.agent
    call_checks = [check for check in suite.checks if check.kind in ("calls", "not_calls")]
    for check in call_checks:
        for fault in _unseen_calls(suite, check, models.values()):
            source.complain_at(check.line, f"The check '{check.name}' {fault}")
    if not (agent.has_tools or agent.user):
        return
    # Beside a target that runs them itself, the tools still say which names those checks may use.
    is_used = call_checks or any(_takes_tools(model, suite.folder) for model in models.values())
    if agent.tools and models and not is_used:
        message = "No target would be offered the tools: only a chat model is, or a function(case, request)."
        source.complain(message, "tools")
    for index, model in models.items():
        if agent.user and model.kind == "column":
            message = f"The target '{model.name}' holds collected replies, and cannot talk with the `user`."
            source.complain(message, "targets", index)
    # One that takes single questions may stand beside targets that get the earlier turns.
    if agent.user and agent.user.max_turns > 1 and all(map(_forgets_turns, models.values())):
        for index, model in models.items():
            message = (
                f"The target '{model.name}' would get each of the `user`'s turns without the earlier ones."
            )
            fix = 'Put "{{ history }}", "{{ messages }}" or "{{ trial_id }}" in its `body`.'
            source.complain(f"{message} {fix}", "targets", index)
    faults = [(case, found) for case in suite.cases if (found := _case_fault(suite, case))]
    if len(faults) == len(suite.cases) > 1 and len({fault for _, fault in faults}) == 1:
        key, message = faults[0][1]
        source.complain(message, key)
    else:
        source.problems += [listing.problem(case, message) for case, (_, message) in faults]


def _forgets_turns(model: ModelSpec) -> bool:
    """Whether it is an endpoint that is sent neither the earlier turns nor an id to keep them by."""
    has_id = any(map(TRIAL_PLACE.search, (model.url or "", *model.headers.values())))
    return not has_id and body_lacks(model, "history", "messages", "trial_id")


def body_lacks(model: ModelSpec, *names: str) -> bool:
    """Whether it has a `body` of its own that uses none of these."""
    try:
        return model.body is not None and BodyTemplate(model.body).variables.isdisjoint(names)
    except ValueError:  # A malformed body is reported elsewhere.
        return False


def _case_fault(suite: "Suite", case: Case) -> tuple[str, str] | None:
    """The suite's key at fault, and a message."""
    for tool in suite.agent.tools_for(case):
        if missing := tool.required_columns - case.columns.keys():
            name = tool.declared.name
            return "tools", f"The tool '{name}' returns '{min(missing)}', which is no column or argument."
        try:
            for template in templates_in(tool.returns):
                refuse_error_cells(case.columns, template.variables)
        except ValueError as error:
            return "tools", str(error)
    if not (user := suite.agent.user):
        return None
    if missing := user.model.columns() - case.columns.keys() - {"input", "goal"}:
        return "user", f"The user's `body` reads '{min(missing)}', which is no column."
    try:
        if user.talks_in(case):
            return None
    except ValueError as error:
        return "user", f"The user's `goal`: {error}"
    with suppress(ValueError):  # The prompt's own faults are reported elsewhere.
        if any(waits_for_user(suite.request(target.prompt, case)) for target in suite.targets):
            return "user", "There is no input and no goal. Fill in one of them."
    return None


def _unseen_calls(suite: "Suite", check: SuiteCheck, models: Collection[ModelSpec]) -> Iterator[str]:
    """Why the check would decide without regard to what a target did."""
    for model in models:
        is_seen = suite.agent.offers_tools_to(model, suite.folder) or reports_calls(model.public())
        if not is_seen and not (model.kind == "http" and model.reply):
            fixes = {"http": "Give it `reply` and `tool_calls`.", "column": "Give it `tool_calls: COLUMN`."}
            fix = fixes.get(model.kind, "List the `tools` that it may call.")
            yield f"cannot see the calls of '{model.name}'. {fix}"
    offered = [tool.declared.name for tool in suite.agent.tools]
    if not check.templates and not suite.agent.reads_cases:
        for name in {call.name for call in check.for_case(suite.cases[0]).value} - {*offered}:
            if meant := meant_by(name, offered):
                yield f"names '{name}', which is no tool. Did you mean '{meant}'?"
