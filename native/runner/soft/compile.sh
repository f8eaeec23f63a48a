# Stands before a compiler's command. The source is preprocessed with its real flags, so that it
# takes the same branches, but with the headers of this folder. That text is compiled for AVX2.
here=${0%/*} simde=$2 aliases=$3
shift 3
headers() { "$@" -isystem "$here" -isystem "$aliases" -isystem "$simde" -include "$here/claims.h"; }
case " $* " in *" -E "*) headers "$@"; exit ;; esac

# The rest of the command has neither its files nor its dependency options.
for word; do
    shift
    case $previous in
    -o) object=$word ;; -c) source=$word ;; -MF) list=$word ;; -MT) ;;
    *) case $word in -o | -c | -MF | -MT | -MD) ;; *) set -- "$@" "$word" ;; esac ;;
    esac
    previous=$word
done
text=$(mktemp) && trap 'rm -f "$text" "$text".*' EXIT || exit
headers "$@" -w -E -MD -MT "$object" -MF "$list" "$source" -o "$text.whole" || exit
sed -E -f "$here/compile.sed" "$text.whole" > "$text" || exit

# A unit with probes is preprocessed already, and its plain form has met the real compiler.
if ! grep -q xl_soft_claims "$source"; then
    if ! echo "$*" | grep -qE ' -m(avx512|avxvnni|amx|arch=)' && ! grep -q no-avx512f "$text" &&
        ! grep -qiE '\.byte +(0x0?f|15) *,' "$text.whole"; then
        "$@" -include "$here/claims.h" -c "$source" -o "$object"
        exit
    fi
    "$@" -g0 -c "$source" -o /dev/null || exit
fi

grep -q xl_soft_lacks "$text" && set -- "$@" -mavx2 -mfma -mf16c
# Only for such a suffix does clang take the unit's name from the text.
case $source in *.c) unit=$text.i ;; *) unit=$text.ii ;; esac
ln "$text" "$unit" && "$@" -mno-avx512f -mno-amx-tile -mno-avxvnni -w -c "$unit" -o "$object" \
    2> "$text.log" && exit
echo "$source: error: it compiles as it is, but not with stand-ins for AVX-512"
cat "$text.log"
exit 1
