#defin A 1
#define 3
#define F(a, a) a
#define G(a) #b
#define H(a) a ##
#define N 1
#define N 2
#if N / (N - 2)
#elif 1.5
#elif (N
#else junk
#else
#endif
#endif
#include name
#pragma OPENCL EXTENSION cl_acme_magic : enable
#error N can't be <that> & "this"
#ifdef N
