kernel void mark(global uchar *bytes)
{
    bytes[8 * bytes[8 * get_global_id(0) + 4] + 4] = 200;
}
