# Completion of cuenv for fish.

# Prints the index of the first word of the user's command, and fails unless that has begun. It
# follows `--` or a profile, or is the first word that is no profile.
function __cuenv_command_start
    set -l words (commandline -opc)
    contains -- "$words[2]" run check fix install trace; or return 1
    set -l index 3
    set -l has_profile
    while test $index -le (count $words)
        switch $words[$index]
            case --
                math $index + 1
                return 0
            case --gpu --isolation --project --for --root --why --from --replace --store --output
                set index (math $index + 1)
            case '-*'
            case '*'
                if test -n "$has_profile"; or not contains -- $words[$index] (cuenv list --names 2>/dev/null)
                    echo $index
                    return 0
                end
                set has_profile yes
        end
        set index (math $index + 1)
    end
    test -n "$has_profile" -a $index -eq (math (count $words) + 1)
    and not string match -q -- '-*' (commandline -ct)
    and echo $index
end

# Whether the command is one of these, and its own options have not ended.
function __cuenv_in
    set -l words (commandline -opc)
    contains -- "$words[2]" $argv; and not __cuenv_command_start >/dev/null
end

function __cuenv_wrapped_command
    set -l words (commandline -opc)
    set -e words[1..(math (__cuenv_command_start) - 1)]
    complete -C (string join ' ' -- (string escape -- $words) (commandline -ct))
end

function __cuenv_codes
    cuenv explain --json | string replace -rf '.*"code": "(.*)",' '$1'
end

complete -c cuenv -f
complete -c cuenv -n '__cuenv_command_start >/dev/null' -a '(__cuenv_wrapped_command)'
complete -c cuenv -n 'not __cuenv_command_start >/dev/null' -l help
complete -c cuenv -n '__cuenv_in run check fix trace; and string match -qr "^[^-]" -- (commandline -ct)' \
    -a '(__fish_complete_command)'
complete -c cuenv -n '__cuenv_in explain' -a '(__cuenv_codes)'
complete -c cuenv -n 'test (count (commandline -opc)) = 1' -l version
complete -c cuenv -n 'test (count (commandline -opc)) = 1' \
    -a 'run check fix noexecstack smoke doctor explain list env init install lock uninstall clean hook allow deny activate deactivate completions ide trace inspect'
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
complete -c cuenv -n '__cuenv_in check' -l imports
complete -c cuenv -n '__cuenv_in check' -l tree
complete -c cuenv -n '__cuenv_in check' -l why -x
complete -c cuenv -n '__cuenv_in check fix smoke doctor explain list env lock trace inspect' -l json
complete -c cuenv -n '__cuenv_in smoke' -l all
complete -c cuenv -n '__cuenv_in smoke' -l stress
complete -c cuenv -n '__cuenv_in smoke' -l framework
complete -c cuenv -n '__cuenv_in doctor' -l compare -r -F
complete -c cuenv -n '__cuenv_in doctor' -l markdown
complete -c cuenv -n '__cuenv_in list' -l names
complete -c cuenv -n '__cuenv_in env' -l format -x -a 'bash zsh fish tcsh json dotenv lmod tcl'
complete -c cuenv -n '__cuenv_in fix install' -l from -x -a 'pypi conda'
complete -c cuenv -n '__cuenv_in fix install' -l dry-run
complete -c cuenv -n '__cuenv_in fix' -l yes
complete -c cuenv -n '__cuenv_in fix' -l undo
complete -c cuenv -n '__cuenv_in fix' -l replace -x
complete -c cuenv -n '__cuenv_in lock' -l check
complete -c cuenv -n '__cuenv_in lock' -l update
complete -c cuenv -n '__cuenv_in hook' -l prompt
complete -c cuenv -n '__cuenv_in activate deactivate' -l shell -x -a 'bash zsh fish tcsh'
complete -c cuenv -n '__cuenv_in ide trace' -l output -r -F
