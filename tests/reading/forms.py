"""An extract saved again in the forms that sites really have. Each form takes text tables and writes a source."""

import csv
from datetime import datetime
from functools import partial

import duckdb
import pandas as pd

from ehrvec.pipeline.sources.recognising import recognise


def text_tables(source):
    found = recognise(source, "utf-8")
    tables = {}
    for table in found.source.tables:
        for location in found.tables.get(table.name, ()):
            if location.is_text:
                frame = pd.read_csv(location.path, dtype=str, keep_default_na=False)
            else:
                frame = duckdb.sql(f"SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM '{location.path}'").df()
            tables[table.name] = (table, frame.rename(columns=str.lower))
    return tables


def _columns(table, frame, kind):
    return [column.name for column in table.columns if column.kind == kind and column.name in frame]


def _text(tables, folder, change=None, name="{}.csv", above="", below="", encoding="utf-8", **options):
    for table, frame in tables.values():
        frame = change(table, frame.copy()) if change else frame
        path = folder / name.format(table.name, table.name.upper())
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix.lower() == ".gz":
            frame.to_csv(path, index=False, compression={"method": "gzip", "compresslevel": 1})
        else:
            path.write_bytes((above + frame.to_csv(index=False, **options) + below).encode(encoding, "replace"))
    return folder


def _typed(table, frame):
    integers, dates = _columns(table, frame, "integer"), _columns(table, frame, "date")
    types = dict.fromkeys(integers, "BIGINT") | dict.fromkeys(dates, "TIMESTAMP")
    return ", ".join(f"""nullif("{name}", '')::{types.get(name, "VARCHAR")} AS "{name.upper()}" """ for name in frame)


def parquet_parts(tables, folder):
    for table, frame in tables.values():
        (folder / table.name).mkdir(parents=True)
        (folder / table.name / "_SUCCESS").touch()
        for number in range(2):
            rows = duckdb.from_df(frame[number::2].astype("string")).project(_typed(table, frame))
            rows.write_parquet(str(folder / table.name / f"part-{number}.snappy.parquet"))
    return folder


def text_parts(tables, folder):
    _text(tables, folder, lambda table, frame: frame[::2], "{}/000.csv")
    return _text(tables, folder, lambda table, frame: frame[1::2][frame.columns[::-1]], "{}/001.csv.gz")


def database(tables, folder):
    folder.mkdir()
    with duckdb.connect(folder / "it's.duckdb") as connection:
        connection.execute('CREATE SCHEMA "my cdm"')
        for table, frame in tables.values():
            connection.register("frame", frame.astype("string"))
            connection.execute(
                f'CREATE TABLE "my cdm".{table.name.upper()} AS SELECT {_typed(table, frame)} FROM frame'
            )
    return folder / "it's.duckdb"


def _dates(spelling, with_time):
    """`with_time` is the spelling in a column whose times are read."""
    months = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()  # noqa: SIM905

    def respell(text, timed):
        if not text:
            return text
        moment = datetime.fromisoformat(text)
        return (with_time if timed else spelling).format(t=moment, mon=months[moment.month - 1])

    def change(table, frame):
        timed = {column.name for column in table.columns if column.timed}
        dates = _columns(table, frame, "date")
        return frame.assign(**{name: frame[name].map(partial(respell, timed=name.lower() in timed)) for name in dates})

    return partial(_text, change=change)


def _float_ids(table, frame):
    names = _columns(table, frame, "integer")
    return frame.assign(**{name: frame[name].str.replace(r"^(-?\d{1,15})$", r"\1.0", regex=True) for name in names})


def _marked_nulls(table, frame):
    return frame.replace("", ["NULL", "NA", "\\N"][len(table.name) % 3])


def _rearranged(table, frame):
    blank = pd.DataFrame("", index=[0], columns=frame.columns)
    return pd.concat([frame[:1], blank, frame[1:], blank])[frame.columns[::-1]].assign(note="")


FORMS = {
    "gzip, upper case, nested": partial(
        _text, change=lambda table, frame: frame.rename(columns=str.upper), name="files/1.4/core/{1}.CSV.GZ"
    ),
    "parquet parts": parquet_parts,
    "text parts": text_parts,
    "duckdb": database,
    "bom, crlf, semicolon, title": partial(
        _text, above="\ufeffExport of 3 March; all sites\r\n\r\n", below="\r\n\r\n", sep=";", lineterminator="\r\n"
    ),
    "tab, null markers": partial(_text, change=_marked_nulls, name="{}.tsv", sep="\t", quoting=csv.QUOTE_ALL),
    "pipe, bom, float ids": partial(_text, change=_float_ids, name="{}.txt", sep="|", encoding="utf-8-sig"),
    "empty rows, other columns": partial(_text, change=_rearranged),
    "20080131": _dates("{t:%Y%m%d}", "{t:%Y%m%d%H%M%S}"),
    "2008/01/31": _dates("{t:%Y/%m/%d}", "{t:%Y/%m/%d %X}"),
    "31-JAN-2008": _dates("{t:%d}-{mon}-{t:%Y}", "{t:%d}{mon}{t:%Y:%X}"),
    "time and zone": _dates("{t:%F}T23:30:00-05:00", "{t:%FT%X}-05:00"),
    "31.01.2008": _dates("{t:%d.%m.%Y}", "{t:%d.%m.%Y %X}"),
    "1/31/2008 0:00": _dates("{t.month}/{t.day}/{t.year} 0:00", "{t.month}/{t.day}/{t.year} {t:%I:%M:%S %p}"),
}
