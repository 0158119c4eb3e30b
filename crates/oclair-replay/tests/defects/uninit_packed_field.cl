kernel void fields(global const int *table, global int *out)
{
    uint word;
    word = (word & ~0xfu) | get_global_id(0);
    out[get_global_id(0)] = table[word >> 4 & 0xf];
}
