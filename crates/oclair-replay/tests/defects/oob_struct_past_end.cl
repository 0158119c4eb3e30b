typedef struct { int id; short a, b; float2 at; } Body;

kernel void next(global const Body *in, global Body *out)
{
    int i = get_global_id(0);
    out[i] = in[i + 1];
}
