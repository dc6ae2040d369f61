/* The numbers that Apache Parquet's specification (parquet.thrift) assigns, and our own limits. */
#ifndef GS_CODEC_PARQUET_FORMAT_H
#define GS_CODEC_PARQUET_FORMAT_H

#include <stdint.h>

#define GS_PARQUET_MAGIC "PAR1"
#define GS_PARQUET_ENCRYPTED_MAGIC "PARE"

enum gs_parquet_type {
    GS_PARQUET_BOOLEAN = 0,
    GS_PARQUET_INT32 = 1,
    GS_PARQUET_INT64 = 2,
    GS_PARQUET_INT96 = 3,
    GS_PARQUET_FLOAT = 4,
    GS_PARQUET_DOUBLE = 5,
    GS_PARQUET_BYTE_ARRAY = 6,
    GS_PARQUET_FIXED_LEN_BYTE_ARRAY = 7,
};

enum gs_parquet_repetition {
    GS_PARQUET_REQUIRED = 0,
    GS_PARQUET_OPTIONAL = 1,
};

/* Annotations come in two generations; a file may have either, or both. */
enum gs_parquet_converted_type {
    GS_PARQUET_CONVERTED_UTF8 = 0,
    GS_PARQUET_CONVERTED_ENUM = 4,
    GS_PARQUET_CONVERTED_DECIMAL = 5,
    GS_PARQUET_CONVERTED_UINT_8 = 11,
    GS_PARQUET_CONVERTED_UINT_64 = 14,
    GS_PARQUET_CONVERTED_JSON = 19,
};

enum gs_parquet_logical_type {
    GS_PARQUET_LOGICAL_STRING = 1,
    GS_PARQUET_LOGICAL_ENUM = 4,
    GS_PARQUET_LOGICAL_DECIMAL = 5,
    GS_PARQUET_LOGICAL_INTEGER = 10,
    GS_PARQUET_LOGICAL_JSON = 12,
};

enum gs_parquet_encoding {
    GS_PARQUET_PLAIN = 0,
    GS_PARQUET_PLAIN_DICTIONARY = 2,
    GS_PARQUET_RLE = 3,
    GS_PARQUET_DELTA_BINARY_PACKED = 5,
    GS_PARQUET_DELTA_LENGTH_BYTE_ARRAY = 6,
    GS_PARQUET_DELTA_BYTE_ARRAY = 7,
    GS_PARQUET_RLE_DICTIONARY = 8,
    GS_PARQUET_BYTE_STREAM_SPLIT = 9,
};

static inline uint32_t gs_parquet_encoding_bit(int64_t encoding)
{
    return 1U << (encoding >= 0 && encoding < 31 ? encoding : 31);
}

enum gs_parquet_codec {
    GS_PARQUET_UNCOMPRESSED = 0,
    GS_PARQUET_SNAPPY = 1,
    GS_PARQUET_GZIP = 2,
    GS_PARQUET_LZO = 3,
    GS_PARQUET_BROTLI = 4,
    GS_PARQUET_LZ4_HADOOP = 5,
    GS_PARQUET_ZSTD = 6,
    GS_PARQUET_LZ4_RAW = 7,
};

enum gs_parquet_page_type {
    GS_PARQUET_DATA_PAGE = 0,
    GS_PARQUET_DICTIONARY_PAGE = 2,
    GS_PARQUET_DATA_PAGE_V2 = 3,
};

/* The ids of the Thrift fields that we read or write follow, by struct. */

/* FileMetaData */
enum {
    GS_PARQUET_FILE_VERSION = 1,
    GS_PARQUET_FILE_SCHEMA = 2,
    GS_PARQUET_FILE_ROWS = 3,
    GS_PARQUET_FILE_GROUPS = 4,
    GS_PARQUET_FILE_CREATED_BY = 6,
    GS_PARQUET_FILE_COLUMN_ORDERS = 7,
};

/* SchemaElement */
enum {
    GS_PARQUET_ELEMENT_TYPE = 1,
    GS_PARQUET_ELEMENT_TYPE_LENGTH = 2,
    GS_PARQUET_ELEMENT_REPETITION = 3,
    GS_PARQUET_ELEMENT_NAME = 4,
    GS_PARQUET_ELEMENT_CHILDREN = 5,
    GS_PARQUET_ELEMENT_CONVERTED_TYPE = 6,
    GS_PARQUET_ELEMENT_SCALE = 7,
    GS_PARQUET_ELEMENT_LOGICAL_TYPE = 10,
};

/* RowGroup */
enum {
    GS_PARQUET_GROUP_CHUNKS = 1,
    GS_PARQUET_GROUP_SIZE = 2,
    GS_PARQUET_GROUP_ROWS = 3,
};

/* ColumnChunk */
enum {
    GS_PARQUET_CHUNK_FILE_PATH = 1,
    GS_PARQUET_CHUNK_FILE_OFFSET = 2,
    GS_PARQUET_CHUNK_METADATA = 3,
    GS_PARQUET_CHUNK_CRYPTO_METADATA = 8,
};

/* ColumnMetaData */
enum {
    GS_PARQUET_COLUMN_TYPE = 1,
    GS_PARQUET_COLUMN_ENCODINGS = 2,
    GS_PARQUET_COLUMN_PATH = 3,
    GS_PARQUET_COLUMN_CODEC = 4,
    GS_PARQUET_COLUMN_VALUES = 5,
    GS_PARQUET_COLUMN_SIZE = 6,
    GS_PARQUET_COLUMN_STORED_SIZE = 7,
    GS_PARQUET_COLUMN_DATA_OFFSET = 9,
    GS_PARQUET_COLUMN_DICTIONARY_OFFSET = 11,
    GS_PARQUET_COLUMN_STATISTICS = 12,
};

/* Statistics */
enum {
    GS_PARQUET_STATISTICS_NULLS = 3,
    GS_PARQUET_STATISTICS_MAX = 5,
    GS_PARQUET_STATISTICS_MIN = 6,
};

/* PageHeader */
enum {
    GS_PARQUET_HEADER_TYPE = 1,
    GS_PARQUET_HEADER_SIZE = 2,
    GS_PARQUET_HEADER_STORED_SIZE = 3,
    GS_PARQUET_HEADER_CRC = 4,
    GS_PARQUET_HEADER_DATA = 5,
    GS_PARQUET_HEADER_DICTIONARY = 7,
    GS_PARQUET_HEADER_DATA_V2 = 8,
};

/* DataPageHeader; DictionaryPageHeader has the first two */
enum {
    GS_PARQUET_V1_VALUES = 1,
    GS_PARQUET_V1_ENCODING = 2,
    GS_PARQUET_V1_DEFINITION_ENCODING = 3,
    GS_PARQUET_V1_REPETITION_ENCODING = 4,
};

/* DataPageHeaderV2 */
enum {
    GS_PARQUET_V2_VALUES = 1,
    GS_PARQUET_V2_ENCODING = 4,
    GS_PARQUET_V2_DEFINITION_SIZE = 5,
    GS_PARQUET_V2_REPETITION_SIZE = 6,
    GS_PARQUET_V2_IS_COMPRESSED = 7,
};

enum {
    GS_PARQUET_MAGIC_BYTES = 4,
    /* The largest page or footer that is read. Writers aim at 1 to 100 MB. */
    GS_PARQUET_MAX_BYTES = 256 << 20,
};

/* Damage is counted and passed over, so it is not an error: functions that can meet it return 0,
 * this, or -1 with an error. */
enum {
    GS_PARQUET_DAMAGED = 1
};

#define GS_PARQUET_UNSUPPORTED "input.unsupported-parquet"
#define GS_PARQUET_REWRITE_HINT                                                                 \
    "Rewrite the file unencrypted, with snappy or zstd and the default encodings; DuckDB does " \
    "so with COPY (FROM 'old.parquet') TO 'new.parquet'."

#endif
