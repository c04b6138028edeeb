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

_cuenv_complete() {
  local index command=${COMP_WORDS[1]} options=
  COMPREPLY=()
  for ((index = 2; index < COMP_CWORD; index++)); do
    [[ ${COMP_WORDS[index]} == -- ]] || continue
    if declare -F _command_offset >/dev/null; then
      _command_offset $((index + 1))
    elif ((index + 1 == COMP_CWORD)); then
      _cuenv_reply -c
    else
      compopt -o default
    fi
    return
  done
  if ((COMP_CWORD == 1)); then
    _cuenv_reply -W "--help --version run check fix smoke doctor list env init install lock uninstall clean \
      hook allow deny activate deactivate completions ide trace inspect"
    return
  fi
  case $command in
    run) options="--gpu --isolation --project --fresh --force --ide" ;;
    check) options="--gpu --isolation --project --for --root --ambient --fresh --tree --why --json" ;;
    fix) options="--gpu --isolation --project --for --yes --dry-run --from --undo --json" ;;
    smoke) options="--all --stress --framework --json" ;;
    doctor) options="--compare --json" ;;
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
    list,* | clean,* | allow,* | deny,* | deactivate,* | inspect,*) ;;
    *) _cuenv_profiles ;;
  esac
}

complete -F _cuenv_complete cuenv
