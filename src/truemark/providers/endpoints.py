"""One attempt at the user's own HTTP service: the request's body, and the parts of its response."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from truemark.errors import InputError
from truemark.inputs.fields import Steps, amount_at, dig, path_of, steps_of, text_at
from truemark.passages import as_passages
from truemark.providers.audio import audio_format, audio_upload, form_fields
from truemark.providers.conversation import conversation, latest_question
from truemark.providers.formats import openai_turn
from truemark.providers.hosts import key_of
from truemark.providers.replies import as_tool_calls, reply_of
from truemark.providers.responses import (
    BLOCKED_STOPS,
    CUT_OFF_STOPS,
    Remedy,
    Response,
    RetryableFailure,
    refusal,
)
from truemark.providers.spec import BodyTemplate, ModelSpec
from truemark.providers.streams import (
    StreamedResponse,
    begins_an_object,
    joined,
    joined_calls,
    plain_text,
    read_stream,
)
from truemark.records import Columns, Failure, Reply, Request, ToolCall, Usage
from truemark.templates import as_text

if TYPE_CHECKING:
    from truemark.providers.http import Address

MAX_SEARCH_DEPTH = 4
MIN_PASSAGE_CHARS = 20  # Shorter texts in a list are more likely tags or ids.
# Where the events of OpenAI's, Anthropic's and Ollama's streams have their text.
_USUAL_PATHS = tuple(map(steps_of, ("choices[0].delta.content", "delta.text", "message.content")))


class Endpoint:
    """The user's own service. Without a `reply` path, the whole response is the reply."""

    def __init__(self, spec: ModelSpec, address: "Address") -> None:
        self._spec = spec
        self._address = address
        self._body = BodyTemplate(spec.body)
        self._key = key_of(spec)
        self._paths = spec.paths()
        self._unproven = self._paths.keys() & {"passages", "tool_calls"}
        self._marks_ends = False

    async def attempt(self, request: Request) -> Reply | Failure | RetryableFailure:
        response = await self._post(latest_question(request))
        return self.read(response) if isinstance(response, Response) else response

    async def _post(self, request: Request) -> Response | RetryableFailure:
        audio, address = request.case.audio, self._address.for_trial(request.trial_id)
        values = self._values(request)
        if audio and "audio_base64" in self._body.variables:
            values["audio_base64"] = base64.b64encode(audio_upload(audio)[2]).decode()
        elif audio:
            fields = form_fields(self._body.fill(values))
            return await address.post_form(fields, self._spec.audio_field or "file", audio_upload(audio))
        body = self._body.fill(values)
        if self._spec.body is None:
            body |= {"system": request.system} if request.system else {}
            body |= {"messages": values["messages"]} if request.case.messages or request.case.parts else {}
        return await address.post_json(body)

    def _values(self, request: Request) -> Columns:
        """What the body's templates can use. A column named `history` or `trial_id` is itself."""
        turns, audio = conversation(request), request.case.audio
        history = [openai_turn(turn) for turn in request.case.messages]
        values = Columns(history=history, trial_id=request.trial_id)
        values |= request.case.columns
        values |= {"messages": [openai_turn(turn) for turn in turns], "api_key": self._key}
        values |= {"prompt": "" if audio else request.prompt, "system": request.system or ""}
        values |= {"audio_base64": None, "audio_format": audio and audio_format(audio)}
        return values

    def read(self, response: Response) -> Reply | Failure | RetryableFailure:
        if response.status >= 300:
            return self._refusal(response)
        try:
            stream = read_stream(response, has_path="reply" in self._paths)
        except InputError as error:
            return Failure("server", str(error))
        try:
            return self._read_stream(response, stream) if stream else self._read_whole(response)
        except RecursionError:
            return Failure("server", "The response's JSON is nested too deeply.")
        except ValueError as error:
            message = f"What the response has at `passages` or `tool_calls` cannot be read. {error}"
            return RetryableFailure(Failure("server", message), Remedy.SUSPECT)

    def _refusal(self, response: Response) -> Failure | RetryableFailure:
        failed = refusal(response, response.json())
        if response.status == 404:  # Here it may well mean "no answer to this question".
            return failed.failure
        is_suspect = failed.remedy is Remedy.SUSPECT
        return failed.advising("If every call gets this, check `url` and `body`.") if is_suspect else failed

    def _read_whole(self, response: Response) -> Reply | Failure | RetryableFailure:
        data = response.json()
        found = {name: dig(data, *steps) for name, steps in self._paths.items()}
        steps = self._paths.get("reply")
        if steps:
            value = found["reply"]
        elif isinstance(data, str):
            value = data
        else:
            value = response.text
        if dig(data, "error") and not (steps and value):
            return refusal(response, data)
        if steps and not _has(data, steps) and not found.get("tool_calls"):
            return self._nothing_at_reply(data, response, Remedy.RETRY if data is None else Remedy.SUSPECT)
        reply = self._reply(value, found, [data])
        is_whole_json = not steps and isinstance(data, dict | list)
        return replace(reply, data=data) if isinstance(reply, Reply) and is_whole_json else reply

    def _read_stream(
        self, response: Response, stream: StreamedResponse
    ) -> Reply | Failure | RetryableFailure:
        events, paths = stream.objects, self._paths
        usual = (steps for steps in _USUAL_PATHS if any(_has(event, steps) for event in events))
        steps = paths.get("reply") or next(usual, None)
        values = (dig(event, *steps) for event in events) if steps else ()
        pieces = [value for value in values if value is not None]
        is_plain = bool(stream.texts) and not pieces and "reply" not in paths
        text = plain_text(stream) if is_plain else joined([as_text(piece) for piece in pieces])
        stream.is_torn |= not is_plain and any(map(begins_an_object, stream.texts))
        if failed := self._unfinished(response, stream, text):
            return failed
        found: dict[str, Any] = {}
        if "transcript" in paths:
            found["transcript"] = joined([text_at(event, *paths["transcript"]) for event in events])
        if "passages" in paths:
            listed = (as_passages(value) for event in events if (value := dig(event, *paths["passages"])))
            found["passages"] = tuple(dict.fromkeys(passage for passages in listed for passage in passages))
        if "tool_calls" in paths:
            found["tool_calls"] = joined_calls(events, paths["tool_calls"])
        has_reply = is_plain or found.get("tool_calls") or (steps and any(_has(e, steps) for e in events))
        if not has_reply and (events or stream.texts):
            fields = {name: value for event in events for name, value in event.items()}
            return self._nothing_at_reply(fields or None, response, Remedy.SUSPECT)
        return self._reply(pieces[0] if len(pieces) == 1 else text, found, events)

    def _unfinished(
        self, response: Response, stream: StreamedResponse, text: str
    ) -> Failure | RetryableFailure | None:
        """Why a stream is not a whole reply. An endpoint that has marked one stream's end marks them all."""
        if stream.error:
            failed = refusal(response, stream.error)
            return failed._replace(failure=replace(failed.failure, text=text))
        if stream.stop.lower() in BLOCKED_STOPS:
            return Failure("blocked", f"The provider blocked the reply: {stream.stop}", text)
        if stream.stop.lower() in CUT_OFF_STOPS:
            return Failure(
                "cut_off", "The reply was cut off. Raise the endpoint's limit on its length.", text
            )
        self._marks_ends |= stream.has_end
        if stream.is_torn or (not stream.has_end and (stream.promises_end or self._marks_ends)):
            return RetryableFailure(
                Failure("server", "The stream broke off before its end.", text), Remedy.RETRY
            )
        return None

    def _nothing_at_reply(self, data: Any, response: Response, remedy: Remedy) -> RetryableFailure:
        path = self._spec.reply
        fault = f"has nothing at `reply: {path}`" if path else "is a stream of JSON events"
        outline = (
            f"Its fields are: {', '.join(data)}." if isinstance(data, dict) else f"It reads: {response.text}"
        )
        message = f"The response {fault}. Set `reply` to the path of the answer. {outline}"
        return RetryableFailure(Failure("server", message), remedy)

    def _reply(
        self, value: Any, found: dict[str, Any], objects: list[Any]
    ) -> Reply | Failure | RetryableFailure:
        for name in sorted(self._unproven):
            if any(_has(data, self._paths[name]) for data in objects):
                self._unproven.discard(name)
            elif better := self._likely_path(name, objects):
                written = getattr(self._spec, name)
                message = f"The response has nothing at `{name}: {written}`. Write `{name}: {better}`."
                return RetryableFailure(Failure("server", message), Remedy.SUSPECT)
        transcript = text_at(found, "transcript") if "transcript" in found else None
        passages = (found["passages"] or ()) if "passages" in found else None
        calls = (found["tool_calls"] or ()) if "tool_calls" in found else self._usual_calls(objects)
        reply = reply_of(value, passages, calls, transcript)
        cost = amount_at(objects, -1, "usage", "cost") if "reply" in self._paths else None
        return reply if cost is None else replace(reply, usage=Usage(cost=cost))

    def _usual_calls(self, objects: list[Any]) -> tuple[ToolCall, ...] | None:
        """Without a path for them, those in a list named `tool_calls` beside the answer."""
        lists = [data for data in objects if isinstance(dig(data, "tool_calls"), list)]
        with suppress(ValueError):
            if lists and "reply" in self._paths:
                return as_tool_calls(joined_calls(lists, ("tool_calls",)))
        return None

    def _likely_path(self, name: str, objects: list[Any]) -> str | None:
        """A service may leave out a list that is empty. The path is wrong only if the list is elsewhere."""
        for steps, items in (found for data in objects for found in _lists_in(data, ())):
            if any(used[: len(steps)] == steps for used in self._paths.values()):
                continue
            with suppress(ValueError):
                if name == "tool_calls":
                    is_likely = any(call.arguments for call in as_tool_calls(items))
                else:
                    texts = (text for item in items for text in _texts_of(item))
                    is_likely = any(
                        len(text) >= MIN_PASSAGE_CHARS and not text.endswith("?") for text in texts
                    )
                if is_likely:
                    return path_of(steps)
        return None


def _has(data: Any, steps: Steps) -> bool:
    """Whether the path ends at a value or at a null, which is an empty one, rather than nowhere."""
    parent = dig(data, *steps[:-1])
    return steps[-1] in parent if isinstance(parent, dict) else dig(parent, steps[-1]) is not None


def _lists_in(data: Any, steps: Steps) -> Iterator[tuple[Steps, list[Any]]]:
    if isinstance(data, list):
        yield steps, data
    elif isinstance(data, dict) and len(steps) < MAX_SEARCH_DEPTH:
        for name, value in data.items():
            yield from _lists_in(value, (*steps, name))


def _texts_of(item: Any) -> list[str]:
    return [text for text in (item.values() if isinstance(item, dict) else [item]) if isinstance(text, str)]
