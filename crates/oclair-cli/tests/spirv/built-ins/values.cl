// Functions of values, for scalars and vectors of each kind.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define EACH_WIDTH(test, type) test(type, ) test(type, 2) test(type, 3)
#define PUT(type, n, value) { type##n kept = value; put_##type(&sum, (private type *)&kept, vec_step(kept) == 4 ? 3 : vec_step(kept)); } *out++ = sum;
#define PUTTER(type, bits) \
    void put_##type(private ulong *sum, private type *parts, int count) { \
        for (int k = 0; k < count; k++) *sum = *sum * 31 + (parts[k] != parts[k] ? 1 : as_##bits(parts[k])); \
    }
PUTTER(char, uchar) PUTTER(uchar, uchar) PUTTER(short, ushort) PUTTER(ushort, ushort) PUTTER(int, uint) PUTTER(uint, uint)
PUTTER(long, ulong) PUTTER(ulong, ulong) PUTTER(half, ushort) PUTTER(float, uint) PUTTER(double, ulong)

#define REALS(T, n) { \
    T##n x = (T##n)(a * 0.37f), y = (T##n)(b * 0.11f), whole; int##n e; \
    PUT(T, n, acos(x) + asinh(x) + atan2(x, y) + atan2pi(x, y) + cbrt(x) + ceil(x) + copysign(x, y) + cospi(x) + erfc(x)) \
    PUT(T, n, exp10(x) + expm1(y) + fdim(x, y) + fma(x, y, x) + fmax(x, (T)1) + fmod(x, y) + hypot(x, y) + ldexp(x, b)) \
    PUT(T, n, lgamma(x) + logb(x) + mad(x, y, y) + minmag(x, y) + nextafter(x, y) + pown(x, (int##n)b) + rint(x)) \
    PUT(T, n, remainder(x, y) + rootn(y, (int##n)3) + round(x) + rsqrt(y) + tanh(x) + trunc(x) + powr(y, x)) \
    PUT(T, n, fract(x, &whole)) PUT(T, n, whole) PUT(T, n, sincos(x, &whole)) PUT(T, n, whole) PUT(T, n, modf(x, &whole)) \
    PUT(T, n, frexp(x, &e)) PUT(int, n, e) PUT(T, n, remquo(x, y, &e)) PUT(int, n, e + ilogb(y)) PUT(T, n, lgamma_r(x, &e)) \
    PUT(T, n, clamp(x, (T)0, (T)1) + degrees(x) + max(x, y) + min(x, y) + mix(x, y, (T)0.5f) + step((T)0, x) + sign(x)) \
    PUT(T, n, smoothstep((T)-1, (T)2, x) + normalize(y) + dot(x, y) + length(x) + distance(x, y) + bitselect(x, y, -x)) \
    PUT(int, n, convert_int##n(isless(x, y) + 2 * isnan(x / x) + 4 * signbit(x) + 8 * islessgreater(x, y))) \
    PUT(int, n, convert_int##n(isunordered(x / x, y) + 2 * isnormal(x) + 4 * isinf(y / x) + 8 * isnotequal(x / x, y))) \
    PUT(char, n, convert_char##n##_sat_rte(x * 99)) PUT(uint, n, convert_uint##n##_rtp(y)) PUT(half, n, convert_half##n##_rtz(x)) \
}

#define INTEGERS(T, n) { \
    T##n x = (T##n)(a * 0x6b5f1d37c3a59L), y = (T##n)(b * 0x35a1f97e4d3bL); \
    PUT(T, n, as_##T##n(abs(x)) ^ as_##T##n(abs_diff(x, y)) ^ add_sat(x, y) ^ hadd(x, y) ^ rhadd(x, y) ^ clz(x) ^ ctz(y)) \
    PUT(T, n, mad_hi(x, y, x) ^ mad_sat(x, y, x) ^ max(x, y) ^ min(x, (T)3) ^ mul_hi(x, y) ^ rotate(x, y) ^ sub_sat(x, y)) \
    PUT(T, n, popcount(x) ^ clamp(x, (T)1, (T)99) ^ bitselect(x, y, (T##n)0x55) ^ select(x, y, x) ^ x / (T)7 ^ x % (T)5 ^ x >> (T)3) \
    PUT(uchar, n, convert_uchar##n##_sat(x)) PUT(short, n, convert_short##n##_sat(x)) PUT(long, n, convert_long##n##_sat(x)) \
    PUT(ulong, n, convert_ulong##n(x)) PUT(float, n, convert_float##n##_rtn(x)) \
}

kernel void values(global ulong *out, global half *halves)
{
    int a = get_global_id(0) * 2 - 2, b = get_global_id(0) + 2;
    ulong sum = 0;
    out += get_global_id(0) * 300;
    REALS(float, ) REALS(double, 3)
    INTEGERS(char, 2) INTEGERS(uchar, ) INTEGERS(ushort, 3) INTEGERS(int, ) INTEGERS(uint, 2) INTEGERS(long, )
    float4 v = (float4)(a, b, 0.3f, -7);
    PUT(float, 3, cross(v.xyz, v.wzy) + native_sin(v.xyz) + half_divide(v.xyz, v.www) + half_cos(v.yzw) + fast_normalize(v.yzw))
    PUT(float, 2, shuffle(v, (uint2)(b, 1)) + shuffle2(v, -v, (uint2)(b + 3, 0)) + v[b & 3])
    PUT(long, , upsample(a, (uint)b) + mad24(a, b, 3) + mul24(5u, (uint)b) + any((int2)(a, b)) + 2 * all((int2)(a, -b)))
    halves += get_global_id(0) * 12;
    vstore_half4_rtp(v, 0, halves);
    vstorea_half3(v.zyx, 1, halves);
    vstore_half(v.z, 8, halves);
    PUT(float, 3, vload_half3(1, halves) + vloada_half3(1, halves) + vload_half(8, halves))
    if (a < 0)
        printf("%d %5.1f %s %v2hhd %c %lu\n", a, v.z, "text", (char2)(a, b), 'c', sum);
}
