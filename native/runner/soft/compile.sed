# Edits a preprocessed unit, so that no AVX-512 is compiled.

# The compiler's own intrinsics. Those of GCC that have no stand-in end the call if they run.
/^# [0-9]+ ".*\/gcc\/.*\/(avx512|amx|avxvnni|avxifma|avxneconvert|gfni|vaes|vpclmul)\w*intrin\.h"/,/^# [0-9]+ ".*\/immintrin\.h"/{
    /^#pragma GCC target/d
    /__gnu_inline__/{
        :function
        N
        /\n( *)\{\n(.*\n)?\1\}$/!b function
        s/\n *\{\n.*/ { xl_soft_lacks(__func__); }/
    }
    b
}
/^# [0-9]+ ".*\/clang\/.*intrin\.h"/,/^# [0-9]+ ".*\/soft\/immintrin\.h"/b

/__attribute__|#pragma|\[\[/s/((\b|__)target_* *\(? *("[^"]*"[ ,]*)*"[^"]*(avx512|avxvnni|amx|arch=)[^"]*("[ ,]*"[^"]*)*)"/\1,no-avx512f,no-amx-tile,no-avxvnni"/g

# An empty asm that only keeps a vector or a mask in a register, of which there are none here.
s/(__asm__|__asm|\basm)( +_*volatile_*)? *\( *"" *: *"\+([vxk]|Yk)" *\((\w+)\) *\)/((void)(\4))/g

# CPUID and XGETBV as bytes, for old assemblers. claims.h catches them by their names.
s/\.byte +(0x0?f|15) *, *(0x0?1|1) *, *(0xd0|208)\b/xgetbv/gI
s/\.byte +(0x0?f|15) *, *(0xa2|162)\b/cpuid/gI
