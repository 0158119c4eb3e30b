kernel void same(global float *out)
{
    *out = as_float(0x7fc00000);
}
