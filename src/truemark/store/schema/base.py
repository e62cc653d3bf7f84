"""The metadata that all tables share, and column types that act alike on both databases."""

from datetime import UTC, datetime
from typing import Any

import orjson
from sqlalchemy import Column, DateTime, Dialect, Integer, MetaData, Table, Text, TypeDecorator

metadata = MetaData()

store_version = Table("store_version", metadata, Column("version", Integer, nullable=False))


class Json(TypeDecorator[Any]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return orjson.dumps(value, default=str, option=orjson.OPT_NON_STR_KEYS).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else orjson.loads(value)


class Prose(TypeDecorator[str]):
    """Text from users and models. Neither database holds a lone surrogate, and PostgreSQL no NUL."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\N{SYMBOL FOR NULL}").encode(errors="replace").decode()


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps no zone, so none is stored on either database."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)
