void operators(float4 v, int4 i, uint4 u, char4 c, float2 two, int n)
{
    v = v * 2.0; // error: greater rank
    i = i + 1u; // error: greater rank
    c = c + 1; // error: greater rank
    i = i + u; // error: never convert implicitly
    i = u; // error: never convert implicitly
    i = (int4)v; // error: use a `convert_`
    n = (int)c; // error: cannot cast
    v++; // error: cannot increment
    i = 1 << i; // error: numbers of components differ
    v = v ? v : v; // error: condition of `?:`
    v = c ? v : v; // error: differ in the size
    if (i) n++; // error: must be a scalar
    n += i; // error: assigning `int4` to `int`
    v.xx = two; // error: repeats a component
    float *p = &v.x; // error: has no address
    two.z = 1; // error: does not name components
    v = v.xyzwx; // error: does not name components
    i = (int4)(1, 2, 3); // error: needs 4 components, not 3
    v = (float4)(i.xy, two); // error: initialising `float2` with `int2`
}
