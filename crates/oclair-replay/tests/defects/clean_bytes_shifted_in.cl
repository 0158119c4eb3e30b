kernel void pack(global const uchar *in, global uint *out)
{
    uint word;
    for (int b = 0; b < 4; b++)
        word = word << 8 | in[4 * get_global_id(0) + b];
    out[get_global_id(0)] = word;
}
