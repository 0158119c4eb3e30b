kernel void raw(global const float *in, global int *words, global uchar *bytes, global int2 *pairs)
{
    int i = get_global_id(0);
    words[i] = as_int(in[i]);
    bytes[i] = ((global const uchar *)in)[i];
    pairs[i] = as_int2((float2)(in[i], in[i + 2]));
}
