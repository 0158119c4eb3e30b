begin;
#define HERE __LINE__
#define id(x) x
#define call() __LINE__
__LINE__ HERE id(__LINE__
) call(
) __FILE__;
#define twice(x) x x
__COUNTER__ twice(__COUNTER__) __COUNTER__;
#line 100
__LINE__;
#define NAME "other.cl"
#line 200 NAME
__LINE__ __FILE__;
# 7 "marker.cl"
__LINE__ __FILE__;
#define X 1
#pragma push_macro("X")
#undef X
X;
#define PRAGMA(text) _Pragma(#text)
PRAGMA(pop_macro("X")) X;
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION all : disable
#pragma OPENCL FP_CONTRACT OFF
#pragma unheard of
_Pragma("unroll 4") __OPENCL_C_VERSION__ CL_VERSION_1_2 __ENDIAN_LITTLE__ cl_khr_fp64 CLK_RGBA CLK_FLOAT FLT_DIG;
