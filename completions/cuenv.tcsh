set _cuenv_commands = (run check fix noexecstack smoke doctor explain list env init install lock uninstall clean hook allow deny activate deactivate completions ide trace inspect);
set _cuenv_options = (help version gpu isolation project fresh force ide ambient imports tree why json for root yes dry-run from store replace undo all stress framework compare markdown names format check update prompt shell output);
complete cuenv 'c/--/$_cuenv_options/' 'p/1/$_cuenv_commands/'
  'n/--gpu/(required optional off)/' 'n/--isolation/(path strict)/' 'n/--from/(pypi conda)/'
  'n/--format/(bash zsh fish tcsh json dotenv lmod tcl)/'
  'n/{--shell,hook,completions}/(bash zsh fish tcsh)/' 'n/ide/(jupyter python)/'
  'n/{--project,--root,--store}/d/' 'n/--?*/f/' 'n/--/c/'
  'p@2@`cuenv list --names`@' 'p/*/f/';
