#include "cpu.h"

#include <sys/auxv.h>
#include <ucontext.h>

void xl_describe_cpu(FILE *json) {
    bool lsx = getauxval(AT_HWCAP) & HWCAP_LOONGARCH_LSX;
    bool lasx = getauxval(AT_HWCAP) & HWCAP_LOONGARCH_LASX;
    fprintf(json, "\"arch\":\"loongarch64\",\"features\":\"%s%s\",\"vlen\":%d", lsx ? "lsx " : "",
            lasx ? "lasx" : "",
            lasx  ? 256
            : lsx ? 128
                  : 0);
}

uint64_t xl_interrupted_address(const void *context) {
    return ((const ucontext_t *)context)->uc_mcontext.__pc;
}

bool xl_interrupted_atomic(const void *context) {
    uint32_t code = *(const uint32_t *)xl_interrupted_address(context);
    return (code & 0xfd000000) == 0x21000000 ||       // SC
           (code >= 0x38570000 && code < 0x38720000); // AMADD and its kin
}
