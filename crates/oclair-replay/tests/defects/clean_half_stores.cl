kernel void narrow(global half *out)
{
    int i = get_global_id(0);
    vstore_half((float)i, i, out);
}
