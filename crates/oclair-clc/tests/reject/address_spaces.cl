int writable = 1; // error: must be in the `constant` address space
constant int unset; // error: needs an initialiser
struct Placed { global int x; }; // error: cannot have an address space
void parameter(global int x); // error: cannot have an address space
local global int *both(void); // error: cannot be combined

void function(global int *g, constant int *c, int n)
{
    local int shared; // error: only a kernel
    static int kept; // error: needs OpenCL C 2.0
    global int everywhere; // error: a function's variable
    generic int *any; // error: needs OpenCL C 2.0
    int *p = g; // error: address space
    p = (int *)g; // error: address space
    n = p == g; // error: address spaces differ
    *c = 1; // error: read-only
    char *text = "text"; // error: address space
}

kernel void entry(int n)
{
    local int set = 1; // error: cannot have an initialiser
    constant int varying = n; // error: not a constant
    local int own;
    local int *constant fixed = &own; // error: not a constant
    { local int inner; } // error: outermost block
}
