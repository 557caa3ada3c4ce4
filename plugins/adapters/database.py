"""A table or a query of a SQL database, read without the means to change it."""

import re
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

import pyarrow as pa

import auditkit as ak
from auditkit.reading import SECRET_OPTION, as_arrow, concatenate, is_url, limits, normalize

_BATCH = 5_000
_SMALLEST_PAGE = 512
_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    "postgresql": "SET TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
    "mysql": "START TRANSACTION READ ONLY",
    "mariadb": "START TRANSACTION READ ONLY",
}
_SERVER_ZONE = """
    SELECT set_config('DateStyle', 'ISO', true), set_config('TimeZone', CASE WHEN source IN
    ('client', 'user', 'database user') THEN current_setting('log_timezone') ELSE setting END, true)
    FROM pg_settings WHERE name = 'TimeZone'
"""
"""PostgreSQL shows times in the client's zone. Where a client has set one, the log's shows the server's."""
_SINGLE = {"postgresql": 700, "mysql": 4, "mariadb": 4}
"""The code of the type that holds numbers in single precision."""


def read(source: ak.Source, options: object) -> ak.Records:
    import sqlalchemy as sql

    if source.format.table and source.format.query:
        raise ak.InputError("Give either --table or --query, not both.")
    url = _url(source)
    try:
        # Nothing is ever committed: closing the connection rolls its transaction back.
        with sql.create_engine(url, poolclass=sql.NullPool).connect() as connection:
            if statement := _READ_ONLY.get(connection.dialect.name):
                connection.exec_driver_sql(statement)
            zone = {}
            if connection.dialect.name == "postgresql":
                zone["time zone"] = connection.exec_driver_sql(_SERVER_ZONE).one()[1]
            records = _select(source, connection)
            return replace(records, details=records.details | zone, side_files=_log(source))
    except (ImportError, sql.exc.NoSuchModuleError) as error:
        cause = f"its driver is not installed ({error})"
    except (sql.exc.SQLAlchemyError, ValueError, TypeError) as error:
        cause = str(getattr(error, "orig", error)).strip().split("\n")[0]
    # Raised out here, so that the driver's own error, which may quote the URL, is not chained to it.
    options = [value for name, value in url.query.items() if re.search(SECRET_OPTION, name.lower())]
    for secret in map(str, filter(None, (url.password, *options))):
        cause = cause.replace(secret, "***").replace(quote(secret, safe=""), "***")
    raise ak.InputError(f"{source.name} cannot be read: {cause}")


def _log(source: ak.Source) -> list[Path]:
    """SQLite's write-ahead log, which holds the newest rows of a file that is in use."""
    if is_url(source.location):
        return []
    log = Path(f"{Path(str(source.location)).resolve()}-wal")
    return [log] if log.is_file() and log.stat().st_size else []


def sqlite_uri(path: PurePath) -> str:
    """SQLite takes no host in a URI, so a Windows share's server goes into the path."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri())


def _url(source: ak.Source) -> Any:
    import sqlalchemy as sql

    location = str(source.location)
    url = None
    if not is_url(location):
        url = sql.URL.create("sqlite", database=location)
    elif location.startswith("sqlite") or re.sub(r"\?\w+=.*", "", location).count("@") <= 1:
        try:
            url = sql.make_url(re.sub("^postgres://", "postgresql://", location))
        except (sql.exc.ArgumentError, ValueError):
            url = None
    if url is None:
        raise ak.InputError(
            "The database URL cannot be understood. Write it as postgresql://user:password@host:port/name, "
            "with any @ in the user or the password written %40."
        )
    if url.drivername in ("mysql", "mariadb") and not find_spec("MySQLdb"):
        url = url.set(drivername=f"{url.drivername}+pymysql")
    if url.get_backend_name() != "sqlite":
        return url
    path = Path(url.database or "")
    if not path.is_file():
        raise ak.InputError(f"There is no database file {path}.")
    # SQLite reads the lost end of its last page as zeros.
    if path.stat().st_size % _SMALLEST_PAGE:
        raise ak.InputError(f"{path.name} is cut short, or is not a SQLite database. Copy it again.")
    return sql.URL.create("sqlite", database=sqlite_uri(path.resolve()), query={"mode": "ro", "uri": "true"})


def _select(source: ak.Source, connection: Any) -> ak.Records:
    import sqlalchemy as sql

    rows: Any
    if query := source.format.query:
        # As a subquery it can only be a SELECT, and its unused columns stay on the server.
        rows = sql.text(query.strip().rstrip(";").replace(":", r"\:") + "\n").columns().subquery("cases")
        details = {"rows from": "a query"}
    else:
        schema, name = _table(source, sql.inspect(connection))
        rows, details = sql.table(name, schema=schema), {"table": name}
    # A server-side cursor holds one batch at a time, and takes one statement only.
    connection = connection.execution_options(stream_results=True)
    with connection.execute(sql.select(sql.text("*")).select_from(rows).where(sql.false())) as nothing:
        header = list(nothing.keys())
        code = _SINGLE.get(connection.dialect.name)
        single = {column[0] for column in nothing.cursor.description if code and column[1] == code}
    chosen = source.choose(header)
    columns: list[list[pa.ChunkedArray]] = [[] for _ in chosen]
    total = 0
    wanted: list[Any] = [sql.column(sql.quoted_name(name, True)) for name in chosen]
    # MariaDB would send only six digits of a number in single precision.
    exact = (c + sql.literal_column("0e0") if code == 4 and c.name in single else c for c in wanted)
    with connection.execute(sql.select(*exact).select_from(rows).limit(source.head)) as result:
        for batch in result.partitions(_BATCH):
            total += len(batch)
            limits.check_shape(source.name, rows=total)
            for place, parts in enumerate(columns):
                values = as_arrow([row[place] for row in batch])
                parts.append(values.cast(pa.float32()) if chosen[place] in single else values)
    return ak.Records(
        pa.table([concatenate(parts or [as_arrow([])]) for parts in columns], names=chosen), details
    )


def _table(source: ak.Source, inspector: Any) -> tuple[str | None, str]:
    """The schema and name of the table that was named, or of the only one."""
    stated = source.format.table or ""
    schema, _, name = stated.rpartition(".")
    if schema not in inspector.get_schema_names():
        schema, name = "", stated
    names = [*inspector.get_table_names(schema or None), *inspector.get_view_names(schema or None)]
    if inspector.dialect.name == "postgresql":
        names += inspector.get_materialized_view_names(schema or None)
    found = (
        [name]
        if name in names
        else [other for other in names if not name or normalize(other) == normalize(name)]
    )
    if len(found) == 1:
        return schema or None, found[0]
    problem = f"has no table {stated!r}." if stated else "needs --table or --query to say what to read."
    raise ak.InputError(f"{source.name} {problem} {ak.did_you_mean(name, sorted(names))}")


def claims(source: ak.Source) -> bool:
    if is_url(source.location):
        return bool(re.match(r"(sqlite|postgres(ql)?|mysql|mariadb|mssql|oracle)[+:]", str(source.location)))
    return source.ends_with(".sqlite", ".sqlite3", ".db")


SQL = ak.Adapter(
    name="sql",
    description="A table or a query of a database that SQLAlchemy can reach, read-only.",
    claims=claims,
    read=read,
)
