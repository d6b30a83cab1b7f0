#compdef PROGRAMS
# zsh completion for kgroups. It evaluates nothing on the line.

_kgroups() {
    local line="${words[1,CURRENT-1]} $QIPREFIX$IPREFIX$PREFIX" expl MATCH MBEGIN MEND
    local rest=$line mention='\$[{]?([A-Za-z_][A-Za-z0-9_]*)(.*)' name
    local -a variables answer values labels options match mbegin mend
    while [[ $rest =~ $mention ]]; do
        name=$match[1] rest=$match[2]
        variables+=("$name=${(P)name}")
    done

    answer=("${(@f)$(TAB_LINE=$line "${${(Q)words[1]}/#\~\//$HOME/}" __tab zsh $variables 2>/dev/null </dev/null)}")
    [[ $PREFIX == -*=* ]] && compset -P 1 '*='
    case $answer[1] in
    files) _files; return ;;
    folders) _files -/; return ;;
    parts) options=(-S '') ;;
    esac
    shift answer
    values=("${(@)answer%%$'\t'*}")
    if [[ "$answer" == *$'\t'* ]]; then
        labels=("${(@)answer#*$'\t'}")
        options+=(-l -d labels)
    fi
    _wanted -V values expl value compadd "${options[@]}" -a values
}

if [[ $funcstack[1] == _kgroups ]]; then
    _kgroups "$@"
else
    compdef _kgroups PROGRAMS
fi
