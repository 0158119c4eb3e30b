begin;
#define TWO 2
#define EMPTY
#define HAS_TWO defined(TWO)
#define SQUARE(x) ((x) * (x))
#if defined TWO && defined(EMPTY) && !defined UNKNOWN && HAS_TWO && UNKNOWN == 0 && true && !false
names;
#endif
#if 1 + 2 * 3 == 7 && SQUARE(TWO + 1) == 9 && -7 / 2 == -3 && -7 % 2 == -1 && (1 | 6 ^ 3 & 2) == 5 && 8 - 2 - 1 == 5
arithmetic;
#endif
#if -1 > 0u && -1 < 0 && (-8 >> 1u) == -4 && (1 ? -1 : 0u) > 0 && 0xffffffffffffffff > 0 && (1 << 63) > 0
signs;
#endif
#if 010 == 8 && 0x1F == 31 && 0b11 == 3 && 5UL == 5 && 'a' == 97 && '\n' == 10 && '\x41' == '\101' && '\377' < 0
literals;
#endif
#if (1 || 1 / 0) && !(0 && 1 % 0) && (1 ? 2 : 1 / 0) && (0 ? 1 : 0 ? 2 : 3) == 3
lazy;
#endif
#if 0
#error not here, and it's no matter
#nonsense
#if garbage (
#else
#endif
"/*"
/*
#else
*/
spliced \
#else
#elif TWO == 1
no;
#elif TWO == 2
second;
#elif 1 / 0
no;
#else
no;
#endif
#ifndef TWO
no;
#elifdef EMPTY
elifdef;
#endif
#if __has_attribute(__packed__) && !__has_attribute(nonsense) && __has_builtin(__builtin_inff) && !__has_feature(x)
questions;
#endif
#if defined(__LINE__) && defined __has_include && __has_extension(attribute_overloadable)
computed;
#endif
