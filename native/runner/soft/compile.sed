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

# An empty asm that only keeps a vector in a register. No register holds 512 bits here.
s/(__asm__|__asm|\basm)( +_*volatile_*)? *\( *"" *: *"\+[vx]" *\((\w+)\) *\)/((void)(\3))/g
