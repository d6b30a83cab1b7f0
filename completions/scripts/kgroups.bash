# bash completion for kgroups. It needs no bash-completion package, and evaluates nothing on the line.

_kgroups() {
    local line=${COMP_LINE:0:COMP_POINT} answer action listing=
    local rest=$line mention='\$\{?([A-Za-z_][A-Za-z0-9_]*)(.*)' name variables=()
    while [[ $rest =~ $mention ]]; do
        name=${BASH_REMATCH[1]} rest=${BASH_REMATCH[2]}
        variables+=("$name=${!name-}")
    done
    [[ ${COMP_TYPE-} == 63 ]] && listing=1

    answer=$(TAB_LINE=$line TAB_WORD=$2 TAB_LISTING=$listing \
        "${1/#\~\//$HOME/}" __tab bash ${variables[@]+"${variables[@]}"} 2>/dev/null </dev/null) || return
    IFS=$'\n' read -r -d '' -a COMPREPLY <<<"$answer"
    action=${COMPREPLY[0]-}
    COMPREPLY=("${COMPREPLY[@]:1}")

    # The bash 3 of macOS has no compopt, and bash before 4.4 no nosort.
    case $action in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    parts) compopt -o nospace ;;
    *) compopt -o nosort ;;
    esac 2>/dev/null
    return 0
}

if type compopt >/dev/null 2>&1; then
    complete -F _kgroups PROGRAMS
else
    complete -o default -F _kgroups PROGRAMS
fi
