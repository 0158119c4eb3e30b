kernel void records(global uchar *bytes)
{
    int i = get_global_id(0);
    ((global uint *)bytes)[2 * i + 2] = 0x01010101u * (i + 1);
    bytes[8 * i + 3] = 200;
}
