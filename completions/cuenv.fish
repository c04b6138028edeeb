# Completion of cuenv for fish.

# Whether the command is one of these, and its own options have not ended.
function __cuenv_in
    set -l words (commandline -opc)
    contains -- "$words[2]" $argv; and not contains -- -- $words
end

function __cuenv_wrapped_command
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- -- $words)]
    complete -C (string join ' ' -- (string escape -- $words) (commandline -ct))
end

complete -c cuenv -f
complete -c cuenv -n 'contains -- -- (commandline -opc)' -a '(__cuenv_wrapped_command)'
complete -c cuenv -n 'not contains -- -- (commandline -opc)' -l help
complete -c cuenv -n 'test (count (commandline -opc)) = 1' -l version
complete -c cuenv -n 'test (count (commandline -opc)) = 1' \
    -a 'run check fix smoke doctor list env init install lock uninstall clean hook allow deny activate deactivate completions ide trace inspect'
complete -c cuenv -n '__cuenv_in run check fix smoke doctor env init install lock uninstall activate trace ide' \
    -a '(cuenv list --names 2>/dev/null)'
complete -c cuenv -n '__cuenv_in hook completions' -a 'bash zsh fish tcsh'
complete -c cuenv -n '__cuenv_in ide' -a 'jupyter python'
complete -c cuenv -n '__cuenv_in inspect' -a '(__fish_complete_pids)'
complete -c cuenv -n '__cuenv_in run check fix ide trace' -l gpu -x -a 'required optional off'
complete -c cuenv -n '__cuenv_in run check fix trace' -l isolation -x -a 'path strict'
complete -c cuenv -n '__cuenv_in run check fix trace' -l project -r -F
complete -c cuenv -n '__cuenv_in run check' -l fresh
complete -c cuenv -n '__cuenv_in run' -l force
complete -c cuenv -n '__cuenv_in run' -l ide
complete -c cuenv -n '__cuenv_in check trace' -l ambient
complete -c cuenv -n '__cuenv_in check fix init install' -l for -r -F
complete -c cuenv -n '__cuenv_in check' -l root -r -F
complete -c cuenv -n '__cuenv_in install uninstall' -l store -r -F
complete -c cuenv -n '__cuenv_in check' -l tree
complete -c cuenv -n '__cuenv_in check' -l why -x
complete -c cuenv -n '__cuenv_in check fix smoke doctor list env lock trace inspect' -l json
complete -c cuenv -n '__cuenv_in smoke' -l all
complete -c cuenv -n '__cuenv_in smoke' -l stress
complete -c cuenv -n '__cuenv_in smoke' -l framework
complete -c cuenv -n '__cuenv_in doctor' -l compare -r -F
complete -c cuenv -n '__cuenv_in list' -l names
complete -c cuenv -n '__cuenv_in env' -l format -x -a 'bash zsh fish tcsh json dotenv lmod tcl'
complete -c cuenv -n '__cuenv_in fix install' -l from -x -a 'pypi conda'
complete -c cuenv -n '__cuenv_in fix install' -l dry-run
complete -c cuenv -n '__cuenv_in fix' -l yes
complete -c cuenv -n '__cuenv_in fix' -l undo
complete -c cuenv -n '__cuenv_in lock' -l check
complete -c cuenv -n '__cuenv_in lock' -l update
complete -c cuenv -n '__cuenv_in hook' -l prompt
complete -c cuenv -n '__cuenv_in activate deactivate' -l shell -x -a 'bash zsh fish tcsh'
complete -c cuenv -n '__cuenv_in ide trace' -l output -r -F
