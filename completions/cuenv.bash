# shellcheck shell=bash
# Completion of cuenv for bash.

_cuenv_reply() {
  mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

# Profiles are named by a project that nobody may have approved, so no name is ever expanded.
_cuenv_profiles() {
  local name
  while IFS= read -r name; do
    [[ $name != "${COMP_WORDS[COMP_CWORD]}"* ]] || COMPREPLY+=("$(printf %q "$name")")
  done < <(cuenv list --names 2>/dev/null)
}

# Prints the index of the first word of the user's command, if that has begun. It follows `--` or a
# profile, or is the first word that is no profile.
_cuenv_command_start() {
  local index word has_profile=
  for ((index = 2; index < COMP_CWORD; index++)); do
    word=${COMP_WORDS[index]}
    case $word in
      --) echo $((index + 1)); return ;;
      --gpu | --isolation | --project | --for | --root | --why | --from | --replace | --store | --output)
        [[ ${COMP_WORDS[index + 1]} != = ]] || ((index++)) # bash splits --gpu=off in three
        ((index++))
        ;;
      -*) ;;
      *)
        if [[ $has_profile ]] || ! cuenv list --names 2>/dev/null | grep -qxF -- "$word"; then
          echo "$index"
          return
        fi
        has_profile=yes
        ;;
    esac
  done
  [[ -z $has_profile || $index != "$COMP_CWORD" || ${COMP_WORDS[index]} == -* ]] || echo "$index"
}

_cuenv_complete() {
  local start='' command=${COMP_WORDS[1]} options=
  COMPREPLY=()
  case $command in
    run | check | fix | install | trace) start=$(_cuenv_command_start) ;;
  esac
  if [[ $start ]]; then
    if declare -F _command_offset >/dev/null; then
      _command_offset "$start"
    elif ((start == COMP_CWORD)); then
      _cuenv_reply -c
    else
      compopt -o default
    fi
    return
  fi
  if ((COMP_CWORD == 1)); then
    _cuenv_reply -W "--help --version run check fix noexecstack smoke doctor explain list env init install lock uninstall clean \
      hook allow deny activate deactivate completions ide trace inspect"
    return
  fi
  case $command in
    run) options="--gpu --isolation --project --fresh --force --ide" ;;
    check) options="--gpu --isolation --project --for --root --ambient --fresh --imports --tree --why --json" ;;
    fix) options="--gpu --isolation --project --for --yes --dry-run --from --replace --undo --json" ;;
    smoke) options="--all --stress --framework --json" ;;
    doctor) options="--compare --markdown --json" ;;
    explain) options="--json" ;;
    list) options="--names --json" ;;
    env) options="--format --json" ;;
    init) options="--for" ;;
    install) options="--from --for --store --dry-run" ;;
    uninstall) options="--store" ;;
    lock) options="--check --update --json" ;;
    hook) options="--prompt" ;;
    activate) options="--shell" ;;
    deactivate) options="--shell" ;;
    ide) options="--gpu --output" ;;
    trace) options="--gpu --isolation --project --ambient --output --json" ;;
    inspect) options="--json" ;;
  esac
  case ${COMP_WORDS[COMP_CWORD - 1]} in
    --gpu) _cuenv_reply -W "required optional off"; return ;;
    --isolation) _cuenv_reply -W "path strict"; return ;;
    --format) _cuenv_reply -W "bash zsh fish tcsh json dotenv lmod tcl"; return ;;
    --from) _cuenv_reply -W "pypi conda"; return ;;
    --shell) _cuenv_reply -W "bash zsh fish tcsh"; return ;;
    --project | --output | --compare | --why | --for | --root | --store) compopt -o default; return ;;
  esac
  case $command,$COMP_CWORD,${COMP_WORDS[COMP_CWORD]} in
    *,*,-*) _cuenv_reply -W "--help $options" ;;
    hook,* | completions,*) _cuenv_reply -W "bash zsh fish tcsh" ;;
    ide,2,*) _cuenv_reply -W "jupyter python" ;;
    explain,*) _cuenv_reply -W "$(cuenv explain --json | sed -n 's/.*"code": "\(.*\)",/\1/p')" ;;
    run,*,?* | check,*,?* | fix,*,?* | trace,*,?*)
      _cuenv_reply -c
      _cuenv_profiles
      ;;
    list,* | clean,* | allow,* | deny,* | deactivate,* | inspect,*) ;;
    *) _cuenv_profiles ;;
  esac
}

complete -F _cuenv_complete cuenv
