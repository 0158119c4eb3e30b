// options: -cl-std=CL2.0
local int shared; // error: must be `global` or `constant`
static int twice;
int twice; // error: only one declaration
kernel void unplaced(int *p) {} // error: must point to

kernel void entry(constant int *c, global atomic_int *counter)
{
    int *any = c; // error: address space
    global int *narrowed = any; // error: address space
    *counter = 1; // error: atomic functions
    int sum = *counter + 1; // error: invalid operands
    atomic_int own = 0; // error: only a `global` atomic
}
