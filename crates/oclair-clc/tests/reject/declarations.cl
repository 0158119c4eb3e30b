void variadic(int n, ...); // error: no variadic functions
void (*pointer)(void); // error: no pointers to functions
struct Bits { int a : 3; }; // error: no bit-fields
struct Twice { int a; struct { int a; }; }; // error: duplicate member `a`
struct Self { struct Self inner; }; // error: incomplete type
struct Early { int items[]; int count; }; // error: flexible array
struct Once { int a; };
struct Once { int a; }; // error: redefinition
typedef int Name;
typedef float Name; // error: redefinition of `Name`
int changed(int);
int changed(float); // error: conflicting types
void defined(void) {}
void defined(void) {} // error: redefinition of `defined`
void main(void) {} // error: `main`
_Static_assert(sizeof(int) == 2, "small"); // error: static assertion failed: small

void variables(int n)
{
    int varying[n]; // error: variable length
    int negative[-1]; // error: negative
    int n; // error: redefinition of `n`
    register int fast; // error: `register`
    int list[2] = {[2] = 1}; // error: names no part
    unsigned float odd; // error: do not name a type
}
