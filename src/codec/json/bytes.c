#include "codec/json/bytes.h"

#define TIMES_8(byte)                                                                   \
    (char)(byte), (char)(byte), (char)(byte), (char)(byte), (char)(byte), (char)(byte), \
        (char)(byte), (char)(byte)
#define ROW(byte)                                                  \
    {                                                              \
        TIMES_8(byte), TIMES_8(byte), TIMES_8(byte), TIMES_8(byte) \
    }
#define ROWS_4(first) ROW(first), ROW((first) + 1), ROW((first) + 2), ROW((first) + 3)
#define ROWS_16(first) ROWS_4(first), ROWS_4((first) + 4), ROWS_4((first) + 8), ROWS_4((first) + 12)
#define ROWS_64(first) \
    ROWS_16(first), ROWS_16((first) + 16), ROWS_16((first) + 32), ROWS_16((first) + 48)

_Alignas(GS_SIGHT) const
    char gs_repeated_bytes[256][GS_SIGHT] = { ROWS_64(0), ROWS_64(64), ROWS_64(128), ROWS_64(192) };
