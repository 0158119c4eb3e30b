kernel void lowest(global const float *in, global float *out)
{
    float low;
    for (int k = 0; k < 4; k++) {
        float v = in[4 * get_global_id(0) + k];
        low = k == 0 || v < low ? v : low;
    }
    out[get_global_id(0)] = low;
}
