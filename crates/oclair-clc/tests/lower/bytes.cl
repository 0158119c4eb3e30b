// A known count is one instruction, and any other is a loop over bytes.
kernel void bytes(global char *to, global const char *from, ulong count)
{
    __builtin_memset(to, 0, 8);
    __builtin_memcpy(to, from, count);
}
