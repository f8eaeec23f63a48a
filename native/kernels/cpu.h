// What the running CPU and its operating system can execute.
#pragma once

enum {
    CL_CPU_AVX2 = 1 << 0, // with FMA, F16C and BMI2
    CL_CPU_DOTPROD = 1 << 1,
    CL_CPU_I8MM = 1 << 2,
    CL_CPU_RVV = 1 << 3,    // V with Zfh and Zvfh
    CL_CPU_AVX512 = 1 << 4, // F, DQ, BW and VL
    CL_CPU_VNNI = 1 << 5,
};

unsigned cl_cpu_features(void);
