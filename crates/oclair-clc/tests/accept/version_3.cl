// options: -cl-std=CL3.0
kernel void colours(global float4 *pixels) { pixels->rgb = pixels[1].bgr * pixels[2].a; }
