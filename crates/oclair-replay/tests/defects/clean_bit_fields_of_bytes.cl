kernel void halves(global uchar *bytes, global int *out)
{
    if (get_global_id(0) == 1)
        *(global ushort *)bytes = 0x0909;
    else
        *out = bytes[2];
}
