# fish completion for kgroups. It evaluates nothing on the line.

function __kgroups_complete
    set -l line (commandline -cp | string collect)
    set -l program (commandline -opc | string match -rv '^\w+=')[1]
    set program (string replace -r '^~/' "$HOME/" -- $program)
    command -q $program; or return
    set -l variables
    for name in (string match -ar '(?<=\$)[A-Za-z_]\w*' -- $line)
        set -a variables "$name=$$name"
    end

    set -l answer (TAB_LINE=$line command $program __tab fish $variables 2>/dev/null </dev/null)
    switch "$answer[1]"
        case files
            # For a command that it does not know, fish completes files.
            complete -C "__kgroups_files "(commandline -ct)
        case folders
            complete -C "__kgroups_files "(commandline -ct) | string match -r '.*/$'
        case '*'
            string join \n -- $answer[2..]
    end
end

for program in PROGRAMS
    complete -c $program -e
    complete -c $program -f -k -a '(__kgroups_complete)'
end
