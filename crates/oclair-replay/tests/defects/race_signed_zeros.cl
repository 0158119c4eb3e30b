kernel void same(global float *out)
{
    *out = 0.0f * (1 - (int)get_global_id(0));
}
