kernel void columns(global const int *in, global int *out, int width)
{
    int i = get_global_id(0);
    int row = i / width;
    out[row * width + (i - row * width) % 2] = in[i];
}
