"""Write table t of an SQLite file as Parquet in every way that pyarrow offers.

Usage: write_parquet.py SOURCE.sqlite FOLDER. A column's name says its Arrow type. Files in
FOLDER/refused need something that gpuscope does not read.
"""

import decimal
import itertools
import pathlib
import sqlite3
import sys

import pyarrow as pa
import pyarrow.parquet as pq

TYPES = {
    "i8": pa.int8(),
    "i32": pa.int32(),
    "u32": pa.uint32(),
    "i64": pa.int64(),
    "u64": pa.uint64(),
    "wide": pa.decimal128(20, 0),
    "cents": pa.decimal128(9, 2),
    "flag": pa.bool_(),
    "f32": pa.float32(),
    "f64": pa.float64(),
    "text": pa.string(),
    "fixed": pa.binary(6),
}
CONVERSIONS = {
    "u64": lambda value: value % 2**64,
    "wide": lambda value: decimal.Decimal(value % 2**64),
    "cents": lambda value: decimal.Decimal(str(value)),
    "flag": bool,
}
INTEGERS = ["i8", "i32", "u32", "i64", "u64"]
ENCODINGS = {
    "plain": {"flag": "PLAIN"},
    "delta": dict.fromkeys(INTEGERS, "DELTA_BINARY_PACKED")
    | dict.fromkeys(["text", "fixed", "wide"], "DELTA_BYTE_ARRAY")
    | {"flag": "RLE"},
    "split": dict.fromkeys([*INTEGERS, "f32", "f64", "fixed"], "BYTE_STREAM_SPLIT")
    | {"text": "DELTA_LENGTH_BYTE_ARRAY"},
}


def kind_of(name):
    return name.split("_")[0]


def read_table(path):
    cursor = sqlite3.connect(path).execute("SELECT * FROM t ORDER BY rowid")
    fields, arrays = [], []
    for (name, *_), values in zip(cursor.description, zip(*cursor, strict=True), strict=True):
        convert = CONVERSIONS.get(kind_of(name), lambda value: value)
        fields.append(pa.field(name, TYPES[kind_of(name)], nullable=None in values))
        arrays.append([None if value is None else convert(value) for value in values])
    table = pa.table(arrays, schema=pa.schema(fields))
    rows = range(len(table))
    table = table.add_column(0, "list", pa.array([[row] * (row % 3) for row in rows]))
    return table.add_column(4, "group", pa.array([{"i64": row, "b": ["x"]} for row in rows]))


def encoding_options(table, encoding):
    if encoding == "dictionary":
        return {}
    if encoding == "overflow":
        return {"dictionary_pagesize_limit": 2000, "store_decimal_as_integer": True}
    chosen = ENCODINGS[encoding]
    by_column = {
        name: chosen[kind_of(name)] for name in table.column_names if kind_of(name) in chosen
    }
    return {"use_dictionary": False, "column_encoding": by_column}


def main():
    table = read_table(sys.argv[1])
    folder = pathlib.Path(sys.argv[2])
    for encoding, codec, version in itertools.product(
        [*ENCODINGS, "dictionary", "overflow"],
        ["none", "snappy", "gzip", "zstd", "lz4"],
        ["1.0", "2.0"],
    ):
        pq.write_table(
            table,
            folder / f"{encoding}_{codec}_{version}.parquet",
            compression=codec,
            data_page_version=version,
            data_page_size=1 << 20 if codec == "zstd" else 1500,
            write_batch_size=101,
            row_group_size=len(table) * 2 // 3,
            write_page_checksum=codec != "snappy",
            write_page_index=codec == "gzip",
            **encoding_options(table, encoding),
        )
    (folder / "refused").mkdir()
    pq.write_table(table, folder / "refused" / "t.parquet", compression="brotli")


if __name__ == "__main__":
    main()
