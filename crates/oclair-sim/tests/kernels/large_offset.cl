// Ids that cross 31, 32 and 63 bits.
// launch: 600/100+2147483348 600/3+4294967000 600/600+1099511627776 600/1+9223372036854775500 600/8+2147483047
kernel void test(global long *out, global int *slots) {
    size_t id = get_global_id(0), first = get_global_offset(0);
    size_t same = first + get_group_id(0) * get_local_size(0) + get_local_id(0);
    slots[id - first] = 1;
    atom_add(&out[0], slots[get_global_linear_id()]);
    atom_add(&out[1], id - first);
    atom_add(&out[2], id >= first && id > 2000000000 && id == same);
    atom_add(&out[3], id / 7 * 7 + id % 7 == same && (id >> 32 << 32 | (uint)id) == same);
}
