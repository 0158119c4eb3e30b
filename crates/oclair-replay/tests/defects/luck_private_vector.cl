float total(const float *values) { return dot(*(const float4 *)values, (float4)1); }

kernel void test(global int *out)
{
    float values[4] = { 1, 2, 3, get_global_id(0) };
    out[get_global_id(0)] = total(values);
}
