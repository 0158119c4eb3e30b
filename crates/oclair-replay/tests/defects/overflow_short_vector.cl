kernel void k(global short2 *data)
{
    data[get_global_id(0)]++;
}
