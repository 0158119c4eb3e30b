// Operators, conversions and built-in functions on all kinds of number.
kernel void test(global long *results, global const int *in) {
    int i = get_global_id(0);
    global long *out = results + i * 40;
    char c = in[i] * 37;
    ushort s = in[i + 200] * 300;
    float x = in[i] * 0.75f - 2;
    float3 v = (float3)(x, x + 1, 4);
    bool odd = i & 1;

    *out++ = (char)(c + c) >> 1;
    *out++ = (ushort)((uint)s * s);
    *out++ = as_int((char4)(c, -c, 3, 4) << (char4)(1, 9, i, 2));
    *out++ = as_long((short4)(s) / (short4)(1, -1, 3, i + 1));
    *out++ = as_long(((int2)(i, -i) > 2) + ((float2)(x, -x) < 1.0f));
    *out++ = as_long((int2)(i, 1) > 2 ? (float2)x : (float2)(1, 2));
    *out++ = (odd && x > 0) | !odd << 1;
    *out++ = convert_uchar_sat(x * 200) + convert_int_rtp(x) + (long)x + convert_short_sat(in[i] << 14);
    *out++ = as_int(convert_float_rtz(0x7fffff7f + i));
    *out++ = as_long((double)x / 3);
    *out++ = as_int(dot(v, cross(v, v.zxy)) + fabs(v).y + fmax(v, 0.5f).x);
    *out++ = as_int3(v).y + as_int4(v).z + as_int(as_float3((int4)i).x);
    *out++ = mul24(i, 1000) + mad24(i, 3, 4) + clz(i) + abs(c) + rotate(i, 31) + upsample((char)i, (uchar)c);
    *out++ = as_long(shuffle2((int2)(i, 1), (int2)(2, 3), (uint2)(3, i))) + any((int2)(i - 4, 0));
    *out++ = select(1, 2, isnan(x)) + as_int(clamp(x, 0.0f, 1.0f) + step(0.5f, x));

    int exponent;
    float2 whole;
    *out++ = as_int(frexp(x, &exponent) + modf((float2)(x, 1.5f), &whole).x);
    *out++ = exponent + as_long(whole);

    vstore_half3_rtn(v * 1.001f, 0, (global half *)out);
    vstore_half(x / 3, 3, (global half *)out);
    out[1] = as_long(vload_half2(1, (global half *)out)) + as_int(vloada_half3(0, (global half *)out).y);
    out += 2;

    int turns = 0;
    switch (i % 4) {
    case 0: do { turns += 3;
    case 3: turns++;
            } while (turns < 9);
    default: if (i > 5) goto end;
    }
    turns *= 2;
end:
    *out = turns;
}
