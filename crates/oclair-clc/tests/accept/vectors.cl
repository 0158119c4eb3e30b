// Vector literals, swizzles and operators.
#define HAS_TYPE(x, T) _Static_assert(__builtin_types_compatible_p(__typeof__(x), T), #x)

float4 make(float x) { return x; }

kernel void vectors(global float4 *out, global uchar16 *bytes, int n)
{
    float4 v = {1, 2, 3, 4}, w = (float4){0, 1, 2, n}, zero = {};
    float8 wide = (float8)(v.xy, 1, w.s012, (float2)(2));
    float3 three = {v.xy, 1};
    int4 i = 1;
    uchar4 c = (uchar4)(n);
    double2 d = (double2)(float)n;

    HAS_TYPE(v < w, int4);
    HAS_TYPE(d == 0, long2);
    HAS_TYPE(!c, char4);
    HAS_TYPE(v && 1, int4);
    HAS_TYPE(-c, uchar4);
    HAS_TYPE(c << n, uchar4);
    HAS_TYPE(c >> i, uchar4);
    HAS_TYPE(c + (char)1, uchar4);
    HAS_TYPE(2L * v, float4);
    HAS_TYPE(i ? 1 : 2.0f, float4);
    HAS_TYPE(n ? v : 0, float4);
    HAS_TYPE(three.hi, float2);
    HAS_TYPE(v.xxyyzzww, float8);

    wide.hi.even = wide.S70;
    three.hi = three.odd;
    v.wzyx += w;
    v[n] = w[1] + make(2)[n] + make(3).y + v.zw[n] + (float4)(1, 2, 3, 4).z;
    i++;
    --i.xy;
    i <<= 2;
    i = (i && n) || (v > 0) || n;
    out[0].xz = out[1].ww;
    out->y *= 2;
    out[2][n] = 1;
    out[3] = i ? v : zero;
    bytes->lo.s07 = (uchar2)(c.x, n);
    i = (int4)true;
    i = __builtin_convertvector(v, int4) + __builtin_astype(w, int4) + __builtin_shufflevector(i, i, 0, 7, 2, 5);
}
