typedef struct { int length; short kind; } Header;

kernel void parse(global const uchar *bytes, global int *out)
{
    global const Header *header = (global const Header *)(bytes + 3);
    *out = header->kind;
}
