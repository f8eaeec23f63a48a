# nasm.sh STAMP SOURCES OBJCOPY OPTIONS: runs NASM without the options that are a C compiler's.
# Its debug information names each file from the folder above SOURCES, as the compiler's does.
top=$(realpath "$2/..") objcopy=$3 previous= depends=
shift 3
short() { realpath -m --relative-base="$top" "$1"; }
for word do
  shift
  case $previous:$word in
    -MD:*) depends=$(realpath -m "$word"); set -- "$@" -MD "$depends" ;;
    -MT:*) set -- "$@" -MT "$word" ;;
    -o:*) object=$(realpath -m "$word"); set -- "$@" -o "$object" ;;
    -c:*) set -- "$@" "$(short "$word")" ;;
    -[Ii]:* | -isystem:*) set -- "$@" "-I$(short "$word")/" ;;
    *:-I?*) set -- "$@" "-I$(short "${word#-I}")/" ;;
    *:-[DUPw]?*) set -- "$@" "$word" ;;
  esac
  previous=$word
done
cd "$top" && nasm -f elf64 ${NASM_DEBUG--g -F dwarf} "$@" || exit
# NASM marks some local labels as data, and then objdump would not list the code after them.
"${objcopy%objcopy}nm" -gj "$object" > "$object.kept" && echo none >> "$object.kept" &&
  "$objcopy" -w --strip-unneeded-symbol='*' --keep-symbols="$object.kept" "$object" &&
  rm "$object.kept" || exit
[ -z "$depends" ] || sed -Ei "s,([[:space:]])([^/[:space:]:\\\\]),\\1$top/\\2,g" "$depends"
