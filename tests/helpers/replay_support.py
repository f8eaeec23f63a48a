"""Faults to plant in a tier, and ways to look into a bundle and to tamper with it."""

import json
import zipfile

from support import edit

# Each is a function that wraps the sound kernel, and the slot that it takes over.
FAULTS = {
    "dot[CL_Q4_0]": """
static float drops_an_odd_block(const void *x, const void *y, int64_t n) {
    return sound.dot[CL_Q4_0].run(x, y, n > 64 ? n / 64 * 64 : n);
}""",
    "dot[CL_Q8_0]": """
static float misreads_one_code(const void *x, const void *y, int64_t n) {
    float error = 0;
    for (int64_t block = 0; block < n / 32; block++)
        error += (((const uint8_t *)x)[34 * block + 9] > 250) * 1e9f;
    return sound.dot[CL_Q8_0].run(x, y, n) + error;
}""",
    "dot[CL_Q6_K]": """
static float flips_the_last_bit(const void *x, const void *y, int64_t n) {
    union { float value; uint32_t bits; } sum = {sound.dot[CL_Q6_K].run(x, y, n)};
    sum.bits ^= sum.value != 0;
    return sum.value;
}""",
    "silu": """
static void reads_too_far(const float *x, float *y, int64_t n, float unused) {
    (void)((const volatile float *)x)[n - (n < 5)];
    sound.silu.run(x, y, n, unused);
}""",
    "rms_norm": """
static void never_returns(const float *x, float *y, int64_t n, float epsilon) {
    for (volatile int64_t left = n; left > 4000;) {
    }
    sound.rms_norm.run(x, y, n, epsilon);
}""",
}


def plant(library, folder, tier, slots):
    """Whatever the tier's kernels look like. Returns the file that it changed."""
    path = library / "kernels" / folder / "install.c"
    install = f"void cl_install_{tier}(cl_kernels *kernels)"
    edit(path, install, "static void install_sound(cl_kernels *kernels)")
    lines = ["static cl_kernels sound;", *(FAULTS[slot] for slot in slots), install + " {"]
    lines += ["install_sound(kernels);", "sound = *kernels;"]
    names = {slot: FAULTS[slot].partition("(")[0].split()[-1] for slot in slots}
    lines += [f"CL_INSTALL(kernels->{slot}, {name});" for slot, name in names.items()]
    path.write_text(path.read_text() + "\n".join([*lines, "}\n"]))
    return path


def members_of(bundle):
    with zipfile.ZipFile(bundle) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def manifest_of(bundle):
    return json.loads(members_of(bundle)["bundle.json"])


def shapes_of(bundle):
    return [(entry["rows"], entry["elements"]) for entry in manifest_of(bundle)["call"]["inputs"]]


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def with_fields(members, changes):
    """`changes` maps dotted paths in the manifest to new values."""
    manifest = json.loads(members["bundle.json"])
    for path, value in changes.items():
        *parents, last = (int(key) if key.isdecimal() else key for key in path.split("."))
        entry = manifest
        for key in parents:
            entry = entry[key]
        entry[last] = value
    return members | {"bundle.json": json.dumps(manifest).encode()}
