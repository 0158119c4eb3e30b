// Constant expressions, and the types of literals and operators.
// An initialiser may fold floats, which an assertion may not. A division by zero is no constant.
#define PASTE(a, b) a##b
#define NAMED(line) PASTE(check_, line)
#define CHECK(x) constant int NAMED(__LINE__) = 1 / (x)
#define HAS_TYPE(x, T) CHECK(__builtin_types_compatible_p(__typeof__(x), T))

HAS_TYPE(2147483647, int);
HAS_TYPE(2147483648, long);
HAS_TYPE(0x80000000, uint);
HAS_TYPE(0x8000000000000000, ulong);
HAS_TYPE(1u + 1L, long);
HAS_TYPE(1uL + 1, ulong);
HAS_TYPE('a', int);
HAS_TYPE(1.0, double);
HAS_TYPE(1.f + 1L, float);
HAS_TYPE((char)1 + (uchar)1, int);
HAS_TYPE(-(ushort)1, int);
HAS_TYPE((char)1 << 1L, int);
HAS_TYPE(1.0 < 2.0, int);
HAS_TYPE(1 ? 1 : 2.0f, float);
HAS_TYPE((int *)0 - (int *)0, ptrdiff_t);
HAS_TYPE(sizeof(int), size_t);

CHECK(-7 / 2 == -3 && -7 % 2 == -1 && -7 >> 1 == -4);
CHECK(!(-1 < 1u) && -1L < 1u);
CHECK(1 << 33 == 2);
CHECK((uchar)-1 == 255 && (char)200 == -56 && (bool)256 == 1 && (bool)0.5f);
CHECK(010 == 8 && 0b101 == 5 && 0XfF == 255);
CHECK('\n' == 10 && '\377' == -1 && '\x41' == 'A' && '\0' == 0);
CHECK((int)2.9f == 2 && (int)-2.9 == -2 && (int)0x1.8p1f == 3 && (int)0x.8p2 == 2 && (int)1e3 == 1000);
CHECK(0.1f != 0.1 && (float)0.1 == 0.1f && (float)16777217 == 16777216.0f);
CHECK(0x1p-149f > 0 && 0x1.fffffffffffffp1023 < __builtin_inf() && __builtin_nanf("") != __builtin_nanf(""));
CHECK((0 && 1 / 0) == 0 && (1 || 1 / 0) == 1 && (1 ? 2 : 1 / 0) == 2 && (3 ?: 4) == 3);
CHECK(__DBL_MAX__ == DBL_MAX && __DBL_MIN__ == DBL_MIN && __DBL_EPSILON__ == DBL_EPSILON);
CHECK(sizeof("a" "b\n") == 4 && sizeof(true) == 1 && sizeof((int[]){1, 2, 3}) == 12);
CHECK(vec_step(float3) == 4 && vec_step((int8)0) == 8 && vec_step(char) == 1);
CHECK(__builtin_clz(1) == 31 && __builtin_ctzl(8) == 3 && __builtin_popcount(255) == 8);
CHECK(__builtin_bswap32(0x01020304) == 0x04030201 && __builtin_bswap64(1) == 1UL << 56 && __builtin_bswap16(1) == 256);
CHECK(__builtin_bitreverse32(6) == 0x60000000 && __builtin_bitreverse8(1) == 128);
CHECK(__builtin_ffs(12) == 3 && __builtin_ffs(0) == 0 && __builtin_parity(7) == 1);
CHECK(_Generic(1.0f, int: 1, float: 2, default: 3) == 2 && __builtin_choose_expr(0, 1, 2) == 2);

enum Small { A, B = 5, C, D = -1 };
enum Unsigned { TOP = 0x80000000, NEXT };
enum Wide { ALL = 0xffffffffffffffffUL, ONE = 1 };
enum Mixed { LOW = -1, HIGH = 0x80000000 };
enum __attribute__((packed)) Tiny { BYTE = 200 };
enum Fixed : ushort { SHORT };
HAS_TYPE(SHORT + 0, int);
CHECK(sizeof(SHORT) == 2 && sizeof(enum Fixed) == 2);
CHECK(C == 6 && sizeof(enum Small) == 4 && (enum Small)-1 < 0);
CHECK(NEXT == 0x80000001 && sizeof(enum Unsigned) == 4 && (enum Unsigned)-1 > 0);
CHECK(ALL >> 63 == 1 && sizeof(ALL) == 8 && sizeof(ONE) == 4);
CHECK(sizeof(enum Mixed) == 8 && sizeof(HIGH) == 8 && sizeof(enum Tiny) == 1);

constant int base = 3;
constant int derived = base * 2;
constant char lengths[derived] = {0};
CHECK(sizeof lengths == 6);
constant float4 scaled = (float4)(1, 2, 3, 4) * 0.5f;
constant char *constant words[] = {"one", "two" + 1, 0, &lengths[2]};
constant long apart = &lengths[5] - &lengths[1];
